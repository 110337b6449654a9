#include "frontend/onnx/ml/Scores.h"

#include "builder/compose/Compositions.h"

#include <numbers>

namespace rlx::importer {
namespace {

/// By Winitzki's approximation of erf's inverse, which is good to 2e-3. ONNX's
/// reference and ONNX Runtime both define it so.
Value probit(Value p) {
  constexpr double shape = 0.147, pi = 3.14159;
  Value x = 2 * p - 1, logarithm = log((1 - x) * (1 + x));
  Value middle = 2 / (pi * shape) + logarithm / 2;
  Value size = std::numbers::sqrt2 *
               sqrt(sqrt(middle * middle - logarithm / shape) - middle);
  return where(x < 0, -size, size);
}

} // namespace

Value featureRows(Node &node, DType dtype) {
  Value x = node.input(0);
  if (x.rank() != 1 && x.rank() != 2)
    invalid("expected one row or a matrix, found {0}", x.type().str());
  return cast(alignAt(x, 2 - x.rank(), 2), dtype);
}

Value constantOfShape(Node &node, const char *attribute, const Floats &values,
                      const Shape &shape) {
  if (product(shape) != std::ssize(values))
    invalid("expected attribute '{0}' to fill the shape {1}, found {2} numbers",
            attribute, str(shape), values.size());
  return node.constant(Tensor::from(staticSizes(shape), values));
}

Value dotRows(Node &node, Value x, Value weights) {
  requireEqual(node.graph, x.dim(1), weights.dim(1),
               "the input's count of features is not the model's");
  return matmul(x, permute(weights, {1, 0}));
}

Transform postTransform(Node &node) {
  std::initializer_list<const char *> names{"NONE", "SOFTMAX", "LOGISTIC",
                                            "SOFTMAX_ZERO", "PROBIT"};
  std::string chosen = node.choice("post_transform", names);
  return Transform(llvm::find(names, chosen) - names.begin());
}

Value transformed(Value scores, Transform transform) {
  // What ONNX Runtime takes for zero.
  constexpr double tiny = 1e-7;
  switch (transform) {
  case Transform::None:
    break;
  case Transform::Softmax:
    return softmax(scores, 1);
  case Transform::Logistic:
    return apply(Function::Sigmoid, scores);
  case Transform::SoftmaxZero:
    return softmax(where(abs(scores) <= tiny, -HUGE_VAL, scores), 1);
  case Transform::Probit:
    return probit(scores);
  }
  return scores;
}

Value transformedTargets(Value scores, Transform transform) {
  return scores.dim(1) == 1 && transform != Transform::Probit
             ? scores
             : transformed(scores, transform);
}

Value twoScores(Value score, Transform transform, bool isProbability) {
  bool isLogistic = transform == Transform::Logistic;
  bool isProbit = transform == Transform::Probit;
  Value other = !isLogistic && (isProbability || isProbit) ? 1 - score : -score;
  auto finish = [&](Value x) {
    return isLogistic || isProbit ? transformed(x, transform) : x;
  };
  return cat({finish(other), finish(score)}, 1);
}

Keys classLabels(Node &node, const char *integers) {
  Texts texts = node.find<Texts>("classlabels_strings").value_or(Texts());
  Ints numbers = node.find<Ints>(integers).value_or(Ints());
  if (texts.empty() == numbers.empty())
    invalid("expected either 'classlabels_strings' or '{0}'", integers);
  return texts.empty() ? Keys(numbers) : Keys(texts);
}

Item bestLabels(Node &node, const Keys &labels, Value scores) {
  Value best = findExtreme(node, scores, ReduceKind::Max, 1, /*last=*/false);
  return pick(labels.constant(node.graph), mergeFrom(best, 0));
}

Item eitherLabel(Node &node, const Keys &labels, Value isSecond) {
  return pick(labels.constant(node.graph),
              cast(mergeFrom(isSecond, 0), DType::I64));
}

} // namespace rlx::importer
