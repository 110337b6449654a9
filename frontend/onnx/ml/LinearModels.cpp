#include "frontend/onnx/ml/Scores.h"

namespace rlx::importer {
namespace {

Value linearScores(Node &node, int64_t count, const Floats &intercepts) {
  auto weights = node.attr<Floats>("coefficients");
  Value y = dotRows(node, featureRows(node),
                    constantOfShape(node, "coefficients", weights,
                                    {count, std::ssize(weights) / count}));
  return intercepts.empty()
             ? y
             : y + constantOfShape(node, "intercepts", intercepts, {count});
}

Items regressor(Call &call) {
  Node &node = call.node;
  Value y = linearScores(node, countAttr(node, "targets", 1),
                         node.find<Floats>("intercepts").value_or(Floats()));
  return {transformedTargets(y, postTransform(node))};
}

Items classifier(Call &call) {
  Node &node = call.node;
  // The transform says all that this would.
  node.ignore("multi_class");
  Keys labels = classLabels(node, "classlabels_ints");
  Floats intercepts = node.find<Floats>("intercepts").value_or(Floats());
  int64_t count = intercepts.empty() ? labels.size() : std::ssize(intercepts);
  Value y = linearScores(node, count, intercepts);
  if (count == 1 && labels.size() == 2)
    return {eitherLabel(node, labels, y > 0),
            twoScores(y, postTransform(node), /*isProbability=*/true)};
  if (count != labels.size())
    invalid("there are {0} intercepts for {1} classes", count, labels.size());
  return {bestLabels(node, labels, y),
          transformedTargets(y, postTransform(node))};
}

} // namespace

std::vector<CallHandler> linearModelHandlers() {
  return {{"ai.onnx.ml.LinearClassifier", classifier},
          {"ai.onnx.ml.LinearRegressor", regressor}};
}

} // namespace rlx::importer
