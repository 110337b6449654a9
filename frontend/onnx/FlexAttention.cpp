// Attention whose scores and weights pass through graphs of the model's own.

#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Walker.h"

namespace rlx::importer {
namespace {

Value modified(Call &call, const char *attribute, int64_t part, Value x) {
  if (!call.node.ignore(attribute))
    return x;
  Items results = call.inlined(call.body(attribute), {x}, part);
  if (results.size() != 1 || tensorOf(results[0]).rank() != x.rank() ||
      results[0].tensor.dtype() != x.dtype())
    invalid("the graph '{0}' must give one tensor like its input", attribute);
  return expand(results[0].tensor, x.shape());
}

Items flexAttention(Call &call) {
  Node &node = call.node;
  Value q = inputOfRank(node, 0, 4);
  DType dtype = q.dtype();
  DType wide = node.findType("softmax_precision")
                   .value_or(dtype == DType::F64 ? dtype : DType::F32);
  // Each head of keys or values serves a run of the queries' heads.
  auto forEachHead = [&](size_t index) {
    Value x = cast(inputOfRank(node, index, 4), wide);
    Dim group = q.dim(1) / max(x.dim(1), 1);
    requireEqual(node.graph, group * x.dim(1), q.dim(1),
                 "the queries' heads must be a multiple of the others'");
    Shape shape{x.dim(0), x.dim(1), 1, x.dim(2), x.dim(3)};
    x = reshape(x, shape);
    shape[2] = group;
    return reshape(expand(x, shape), {shape[0], q.dim(1), shape[3], shape[4]});
  };
  Value scores = matmul(cast(q, wide), permute(forEachHead(1), {0, 1, 3, 2}));
  std::optional<double> scale = node.find<double>("scale");
  scores =
      scale ? scores * *scale : scores / sqrt(valueOf(node, q.dim(3), wide));
  Value weights = softmax(modified(call, "score_mod", 0, scores), -1);
  return {cast(matmul(modified(call, "prob_mod", 1, weights), forEachHead(2)),
               dtype)};
}

} // namespace

std::vector<CallHandler> flexAttentionHandlers() {
  return {{"ai.onnx.preview.FlexAttention", flexAttention}};
}

} // namespace rlx::importer
