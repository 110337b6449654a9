// The fused ops that ONNX Runtime's transformer optimizer leaves in encoders.
// They come apart here, and rlx fuses them in its own way.

#include "frontend/onnx/Activations.h"
#include "frontend/onnx/Heads.h"

#include <cfloat>

namespace rlx::importer {
namespace {

Value plusOptional(Node &node, Value x, size_t index) {
  return node.has(index) ? x + stretchFor(widen(node.input(index)), x.shape())
                         : x;
}

/// A handler for a formula in the first input plus the optional second.
auto biased(Value (*function)(Value)) {
  return [=](Node &node) {
    Value x = node.input(0);
    return cast(function(plusOptional(node, widen(x), 1)), x.dtype());
  };
}

Value exactGelu(Value x) { return apply(Function::Gelu, x); }

Value quickGelu(Node &node) {
  Value x = widen(node.input(0));
  return cast(x * sigmoid(x * node.attr("alpha", 1.702)),
              node.input(0).dtype());
}

Value fusedMatMul(Node &node) {
  auto operand = [&](size_t index, const char *batchFlag, const char *flag) {
    Value x = node.input(index);
    if (node.flag(batchFlag))
      x = moveAxis(x, 0, -2);
    return node.flag(flag) && x.rank() > 1 ? moveAxis(x, -1, -2) : x;
  };
  Value a = operand(0, "transBatchA", "transA"),
        b = operand(1, "transBatchB", "transB");
  return scaled(matmul(a, b), node.attr("alpha", 1.0));
}

/// A layer norm whose scale is input `first`, and whose bias is the next.
Value normalize(Node &node, Value x, size_t first) {
  Value y = layerNorm(x, -1, node.attr("epsilon", 1e-12));
  y = y * stretchFor(widen(node.input(first)), x.shape());
  return cast(plusOptional(node, y, first + 1), node.input(first).dtype());
}

Results skipLayerNorm(Node &node) {
  if (node.wants(1) || node.wants(2))
    unsupported("the outputs for training are not supported");
  Value x = node.input(0);
  Value sum = plusOptional(node, widen(x), 4);
  sum = sum + stretchFor(widen(node.input(1)), x.shape());
  return {normalize(node, sum, 2), {}, {}, cast(sum, x.dtype())};
}

Results embedLayerNorm(Node &node) {
  Value ids = inputOfRank(node, 0, 2);
  auto lookUp = [&](size_t table, Value indices) {
    return widen(select(inputOfRank(node, table, 2), 0, indices));
  };
  Value sum = lookUp(2, ids);
  sum = sum +
        lookUp(3, node.has(8) ? node.input(8) : node.graph.arange(ids.dim(1)));
  if (node.has(1) || node.has(4))
    sum = sum + lookUp(4, node.input(1));
  node.ignore("mask_index_type"); // It tells only whether there is a mask.
  Value lengths = node.graph.full({DType::I32, {ids.dim(0)}}, 0);
  if (node.has(7)) {
    Value isToken = cast(equal(inputOfRank(node, 7, 2), 1), DType::I32);
    lengths = dropAxes(reduce(isToken, ReduceKind::Sum, {1}), {1});
  }
  return {normalize(node, sum, 5), lengths, cast(sum, node.input(2).dtype())};
}

/// Which keys count. A vector holds where each row's keys end and, if it is
/// twice as long as the batch, where they start.
Value allowedKeys(Node &node, Value mask, Value keyPositions,
                  const Dim &batch) {
  if (mask.rank() == 2 || mask.rank() == 3)
    return reshape(
        mask > 0,
        {mask.dim(0), 1, mask.rank() == 3 ? mask.dim(1) : 1, mask.dim(-1)});
  if (mask.rank() != 1)
    unsupported("a mask of rank {0} is not supported", mask.rank());
  requireAtLeast(node.graph, 2 * batch, mask.dim(0),
                 "the mask has more than two entries for each row");
  // A start that is not there reads as zero.
  auto bound = [&](const Dim &first) {
    return select(cast(mask, DType::I64), 0,
                  countUp(node, batch, 3) + node.operand(first));
  };
  return apply(Function::And, keyPositions < bound(0),
               keyPositions >= bound(batch));
}

/// What both attention ops do once they have their heads.
Value attend(Node &node, Value query, Value key, Value value, Value mask,
             const Dim &past) {
  Attention attention(node, query, key, value, node.attr("scale", 0.0));
  double penalty = node.attr("mask_filter_value", -10000.0);
  if (mask)
    attention.mask(
        allowedKeys(node, mask, attention.keyPositions(), query.dim(0)),
        penalty);
  if (node.flag("unidirectional") && query.dim(2) != 1)
    attention.maskFuture(past, -FLT_MAX);
  if (node.has(5))
    attention.addBias(node.input(5));
  return mergeHeads(attention.fused());
}

Results packedAttention(Node &node) {
  for (const char *name : {"do_rotary", "past_present_share_buffer"})
    if (node.flag(name))
      unsupported("attribute '{0}' is not supported", name);
  node.ignore("rotary_embedding_dim");
  Value weights = inputOfRank(node, 1, 2);
  Shape widths(3, weights.dim(1) / 3);
  if (std::optional<Ints> given = node.find<Ints>("qkv_hidden_sizes"))
    widths.assign(given->begin(), given->end());
  if (widths.size() != 3 || widths[0] + widths[1] + widths[2] != weights.dim(1))
    invalid("the weights {0} do not split into queries, keys and values of {1}",
            str(weights.shape()), str(widths));
  Value all = matmul(inputOfRank(node, 0, 3), weights);
  if (node.has(2))
    all = all + stretchFor(node.input(2), all.shape());
  auto part = [&](const Dim &start, const Dim &width) {
    return splitHeads(slice(all, 2, start, width),
                      countAttr(node, "num_heads"));
  };
  Value query = part(0, widths[0]), key = part(widths[0], widths[1]),
        value = part(widths[0] + widths[1], widths[2]);
  Dim past;
  if (node.has(4)) {
    Value cache = inputOfRank(node, 4, 5);
    key = cat({at(cache, 0, 0), key}, 2);
    value = cat({at(cache, 0, 1), value}, 2);
    past = cache.dim(3);
  }
  Value y = attend(node, query, key, value, node.optionalInput(3), past);
  if (!node.wants(1))
    return y;
  return {y, cat({alignAt(key, 1, 5), alignAt(value, 1, 5)}, 0)};
}

Results multiHeadAttention(Node &node) {
  if (node.has(8) || node.has(9) || node.wants(3))
    unsupported("a shared cache and the output of scores are not supported");
  // The keys and values may be packed with an earlier input.
  auto unpack = [&](size_t index, int64_t part) {
    return mergeFrom(at(inputOfRank(node, index, 5), 3, part), 2);
  };
  std::array<Value, 3> parts;
  if (!node.has(1))
    parts = {unpack(0, 0), unpack(0, 1), unpack(0, 2)};
  else if (!node.has(2))
    parts = {node.input(0), unpack(1, 0), unpack(1, 1)};
  else
    parts = {node.input(0), node.input(1), node.input(2)};
  Dim start;
  for (Value &part : parts) {
    // Keys and values that are already split into heads have their bias too.
    if (part.rank() == 4)
      continue;
    if (node.has(3))
      part = part + slice(inputOfRank(node, 3, 1), 0, start, part.dim(-1));
    start = start + part.dim(-1);
    part = splitHeads(part, countAttr(node, "num_heads"));
  }
  auto [query, key, value] = parts;
  Dim past;
  if (node.has(6) || node.has(7)) {
    key = cat({node.input(6), key}, 2);
    value = cat({node.input(7), value}, 2);
    past = node.input(6).dim(2);
  }
  return {attend(node, query, key, value, node.optionalInput(4), past), key,
          value};
}

} // namespace

std::vector<Handler> microsoftHandlers() {
  return {
      {"com.microsoft.Attention", packedAttention},
      {"com.microsoft.BiasGelu", biased(exactGelu)},
      {"com.microsoft.EmbedLayerNormalization", embedLayerNorm},
      {"com.microsoft.FastGelu", biased(tanhGelu)},
      {"com.microsoft.FusedMatMul", fusedMatMul},
      {"com.microsoft.Gelu", biased(exactGelu)},
      {"com.microsoft.MultiHeadAttention", multiHeadAttention},
      {"com.microsoft.QuickGelu", quickGelu},
      {"com.microsoft.SkipLayerNormalization", skipLayerNorm},
  };
}

} // namespace rlx::importer
