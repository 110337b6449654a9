// Linear attention, and the short convolution that comes before it. Both keep a
// state of fixed size in place of a cache.

#include "frontend/onnx/Activations.h"
#include "frontend/onnx/Heads.h"
#include "frontend/onnx/Recurrent.h"

namespace rlx::importer {
namespace {

Results linearAttention(Node &node) {
  std::string rule =
      node.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  node.ignore("chunk_size"); // It does not change the result.
  int64_t groups = countAttr(node, "kv_num_heads");
  auto steps = [&](size_t index, const Dim &heads) {
    return moveAxis(splitHeads(widen(node.input(index)), heads), 2, 0);
  };
  // Each step of these is [batch, groups, rows, columns].
  auto shaped = [&](size_t index, const Dim &heads, bool isColumn) {
    Value x = alignAt(steps(index, heads), 0, 5);
    return isColumn ? x : moveAxis(x, 3, 4);
  };
  int64_t heads = countAttr(node, "q_num_heads");
  Value query = steps(0, heads), key = shaped(1, groups, true),
        value = shaped(2, groups, false);
  Dim length = query.dim(0), batch = query.dim(1), size = query.dim(3);
  query = reshape(query, {length, batch, groups, heads / groups, size});
  Value decay =
      rule.starts_with("gated") ? exp(shaped(4, groups, true)) : Value();
  Value rate = rule.ends_with("delta") ? shaped(5, node.input(5).dim(-1), true)
                                       : Value();

  Shape shape{batch, groups, size, value.dim(4)};
  Values state{node.has(3) ? cast(inputOfShape(node, 3, shape), query.dtype())
                           : node.graph.full({query.dtype(), shape}, 0)};
  Value y = recur(node, length, false, state, [&](Now now, Values &current) {
    Value memory = decay ? current[0] * now(decay) : current[0],
          news = now(value);
    if (rate)
      news = now(rate) * (news - matmul(moveAxis(now(key), 2, 3), memory));
    current[0] = memory + now(key) * news;
    return matmul(now(query), current[0]);
  });
  double scale = node.attr("scale", 0.0);
  y = scale != 0 ? y * scale : y / sqrt(valueOf(node, size, y.dtype()));
  return {cast(mergeFrom(moveAxis(y, 0, 1), 2), node.input(0).dtype()),
          cast(state[0], node.input(node.has(3) ? 3 : 0).dtype())};
}

Results causalConv(Node &node) {
  Value x = inputOfRank(node, 0, 3), weights = inputOfRank(node, 1, 3);
  Dim kept = weights.dim(2) - 1;
  Value all =
      node.has(3)
          ? cat({inputOfShape(node, 3, {x.dim(0), x.dim(1), kept}), x}, 2)
          : pad(x, {0, 0, kept}, {0, 0, 0});
  Value y = conv(widen(all), widen(weights),
                 node.has(2) ? widen(node.input(2)) : Value(), {},
                 weights.dim(0).value());
  if (node.choice("activation", {"none", "silu", "swish"}) != "none")
    y = y * sigmoid(y);
  return {cast(y, x.dtype()), slice(all, 2, x.dim(2), kept)};
}

} // namespace

std::vector<Handler> linearAttentionHandlers() {
  return {{"CausalConvWithState", causalConv},
          {"LinearAttention", linearAttention}};
}

} // namespace rlx::importer
