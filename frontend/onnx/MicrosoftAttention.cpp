// The attention ops that ONNX Runtime's transformer optimizer and quantizer
// write.

#include "frontend/onnx/Heads.h"
#include "frontend/onnx/Quantization.h"

#include <cfloat>

namespace rlx::importer {
namespace {

/// Which keys count. A vector starts with where each row's keys end. If it is
/// twice as long as the batch, the rest is where they start. One of
/// 3 * batch + 2 entries goes on with offsets that only GPU kernels read.
Value allowedKeys(Node &node, Value mask, Value keyPositions,
                  const Dim &batch) {
  if (mask.rank() == 2 || mask.rank() == 3)
    return reshape(
        mask > 0,
        {mask.dim(0), 1, mask.rank() == 3 ? mask.dim(1) : 1, mask.dim(-1)});
  if (mask.rank() != 1)
    unsupported("a mask of rank {0} is not supported", mask.rank());
  auto entries = [&](const Dim &first) {
    return select(cast(mask, DType::I64), 0,
                  countUp(node, batch, 3) + node.operand(first));
  };
  Value beforeEnd = keyPositions < entries(0);
  if (mask.dim(0) == batch)
    return beforeEnd;
  auto hasLength = [&](const Dim &length) {
    return equal(valueOf(node, mask.dim(0) - length), 0);
  };
  Value hasStarts = hasLength(2 * batch);
  Value hasEndsOnly =
      apply(Function::Or, hasLength(batch), hasLength(3 * batch + 2));
  require(apply(Function::Or, hasStarts, hasEndsOnly),
          "a mask of rank 1 must have batch, 2 * batch or 3 * batch + 2 "
          "entries");
  return apply(Function::And, beforeEnd,
               keyPositions >= where(hasStarts, entries(batch), 0));
}

/// What the ops attend with. The keys and values begin with `past` cached ones.
struct Operands {
  Value query, key, value;
  /// Either may be null.
  Value mask, bias;
  Dim past;
};

Attention attend(Node &node, const Operands &operands) {
  const auto &[query, key, value, mask, bias, past] = operands;
  Attention attention(node, query, key, value, node.attr("scale", 0.0));
  Value keys = attention.keyPositions();
  double penalty = node.attr("mask_filter_value", -10000.0);
  if (mask)
    attention.mask(allowedKeys(node, mask, keys, query.dim(0)), penalty);
  bool isCausal = node.flag("unidirectional") && query.dim(2) != 1;
  if (isCausal && key.dim(2) == past + query.dim(2) && !mask && !bias &&
      !node.wants(3)) {
    attention.limitToPast(past);
  } else if (isCausal && key.dim(2) == past + query.dim(2)) {
    attention.maskFuture(past, -FLT_MAX);
  } else if (isCausal) {
    // The last query sees all keys, however many there are.
    Value queries = attention.queryPositions();
    attention.mask(apply(Function::Or, keys <= queries + node.operand(past),
                         equal(queries, node.operand(query.dim(2) - 1))),
                   -FLT_MAX);
  }
  if (bias)
    attention.addBias(bias);
  return attention;
}

/// Attention over `all`, which has the queries, keys and values side by side.
/// `cache` stacks the past keys and values. The last three may be null.
Results attendPacked(Node &node, Value all, Value mask, Value bias,
                     Value cache) {
  for (const char *name : {"do_rotary", "past_present_share_buffer"})
    if (node.flag(name))
      unsupported("attribute '{0}' is not supported", name);
  node.ignore("rotary_embedding_dim");
  Shape widths(3, all.dim(2) / 3);
  if (std::optional<Ints> given = node.find<Ints>("qkv_hidden_sizes"))
    widths.assign(given->begin(), given->end());
  if (widths.size() != 3 || widths[0] + widths[1] + widths[2] != all.dim(2))
    invalid("the weights {0} do not split into queries, keys and values of {1}",
            str(node.input(1).shape()), str(widths));
  auto part = [&](const Dim &start, const Dim &width) {
    return splitHeads(slice(all, 2, start, width),
                      countAttr(node, "num_heads"));
  };
  Value query = part(0, widths[0]), key = part(widths[0], widths[1]),
        value = part(widths[0] + widths[1], widths[2]);
  Dim past;
  if (cache) {
    key = cat({at(cache, 0, 0), key}, 2);
    value = cat({at(cache, 0, 1), value}, 2);
    past = cache.dim(3);
  }
  // A mask that treats all keys alike would only round the scores.
  if (mask && mask.rank() == 2 && mask.dim(1) == 1)
    mask = {};
  Value y =
      mergeHeads(attend(node, {query, key, value, mask, bias, past}).fused());
  if (!node.wants(1))
    return y;
  return {y, cat({alignAt(key, 1, 5), alignAt(value, 1, 5)}, 0)};
}

Results packedAttention(Node &node) {
  Value all = matmul(inputOfRank(node, 0, 3), inputOfRank(node, 1, 2));
  if (node.has(2))
    all = all + stretchFor(node.input(2), all.shape());
  node.optionalInput(6); // Only a shared buffer needs to be told its length.
  return attendPacked(node, all, node.optionalInput(3), node.optionalInput(5),
                      node.has(4) ? inputOfRank(node, 4, 5) : Value());
}

Results quantizedAttention(Node &node) {
  Quantized x{inputOfRank(node, 0, 3), node.input(3), node.optionalInput(6)};
  Quantized weights{inputOfRank(node, 1, 2), node.input(4),
                    node.optionalInput(7)};
  return attendPacked(node, realProduct(x, weights, node.optionalInput(2)),
                      node.optionalInput(5), {},
                      node.has(8) ? inputOfRank(node, 8, 5) : Value());
}

/// The queries, keys and values of MultiHeadAttention, split into heads.
std::array<Value, 3> readHeads(Node &node) {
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
  return parts;
}

/// In a beam search, the row of the cache that holds each past position of each
/// row, as [batch, 1, past, 1]. It counts only in a step of one query.
Value beamRows(Node &node, Value query, const Dim &past) {
  Value beams = inputOfRank(node, 9, 3);
  Dim batch = query.dim(0), width = beams.dim(1);
  beams = reshape(slice(beams, 2, 0, past), {batch, 1, past, 1});
  beams = checkedIndices(node, beams, width, /*fromEnd=*/false);
  Value own = countUp(node, batch, 3);
  Value firstBeam = own / node.operand(width) * node.operand(width);
  return where(equal(valueOf(node, query.dim(2)), 1),
               firstBeam + cast(beams, DType::I64), own);
}

Results multiHeadAttention(Node &node) {
  auto [query, key, value] = readHeads(node);
  bool hasCache = node.has(6) || node.has(7);
  // A shared buffer keeps its size, and input 8 tells how much of it is in use.
  bool isShared = node.optionalInput(8) && hasCache;
  bool hasBeams = node.optionalInput(9) && isShared;
  Dim past;
  if (hasCache)
    past = isShared ? node.dim(8) : inputOfRank(node, 6, 4).dim(2);
  Value rows = hasBeams ? beamRows(node, query, past) : Value();

  // Puts the cached entries before `news`, and returns the next cache.
  auto extend = [&](Value &news, size_t index) {
    if (!hasCache)
      return news;
    Value cache = inputOfRank(node, index, 4);
    if (!isShared)
      return news = cat({cache, news}, 2);
    Dim end = past + news.dim(2);
    requireAtLeast(node.graph, cache.dim(2), end, "the cache is full");
    Value next = writeRows(
        cache, countUp(node, news.dim(2), 1) + node.operand(past), news);
    Value used = slice(next, 2, 0, past);
    news = rows ? cat({gather(used, 0, expand(rows, used.shape())), news}, 2)
                : slice(next, 2, 0, end);
    return next;
  };
  Value nextKeys = extend(key, 6), nextValues = extend(value, 7);

  Attention attention = attend(node, {query, key, value, node.optionalInput(4),
                                      node.optionalInput(5), past});
  if (!node.wants(3))
    return {mergeHeads(attention.fused()), nextKeys, nextValues};
  Value scores = attention.biased(attention.scores());
  return {mergeHeads(attention.weigh(softmax(scores, -1))), nextKeys,
          nextValues, cast(scores, query.dtype())};
}

} // namespace

std::vector<Handler> microsoftAttentionHandlers() {
  return {
      {"com.microsoft.Attention", packedAttention},
      {"com.microsoft.MultiHeadAttention", multiHeadAttention},
      {"com.microsoft.QAttention", quantizedAttention},
  };
}

} // namespace rlx::importer
