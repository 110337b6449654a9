#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

/// `logChances` is [N, classes, ...], and the targets lack the second axis.
Value loss(Node &node, Value logChances) {
  Shape shape = logChances.shape();
  shape[normalizeAxis(1, logChances.rank())] = 1;
  Value targets = reshape(cast(node.input(1), DType::I64), shape);
  std::optional<int64_t> ignored = node.find<int64_t>("ignore_index");
  checkedIndices(
      node, ignored ? where(equal(targets, *ignored), 0, targets) : targets,
      logChances.dim(1));
  Value weights = node.has(2) ? select(widen(node.input(2)), 0, targets)
                              : node.graph.full({logChances.dtype(), shape}, 1);
  Value losses = -gather(logChances, 1, targets) * weights;
  if (ignored) {
    losses = where(equal(targets, *ignored), 0, losses);
    weights = where(equal(targets, *ignored), 0, weights);
  }
  auto total = [](Value x) {
    return reshape(reduce(x, ReduceKind::Sum, axisRange(0, x.rank())), {});
  };
  std::string reduction = node.choice("reduction", {"mean", "sum", "none"});
  return cast(reduction == "none"  ? dropAxes(losses, {1})
              : reduction == "sum" ? total(losses)
                                   : total(losses) / total(weights),
              node.input(0).dtype());
}

Value negativeLogLikelihood(Node &node) {
  return loss(node, widen(node.input(0)));
}

Results softmaxCrossEntropy(Node &node) {
  Value x = widen(node.input(0));
  x = x - reduce(x, ReduceKind::Max, {1});
  x = x - log(reduce(exp(x), ReduceKind::Sum, {1}));
  return {loss(node, x), cast(x, node.input(0).dtype())};
}

} // namespace

std::vector<Handler> lossHandlers() {
  return {{"NegativeLogLikelihoodLoss", negativeLogLikelihood},
          {"SoftmaxCrossEntropyLoss", softmaxCrossEntropy}};
}

} // namespace rlx::importer
