// The attention of the language models that onnxruntime-genai's builder writes.
// Its cache has room to spare, and each entry of a batch has its own length.

#include "frontend/onnx/Heads.h"

namespace rlx::importer {
namespace {

using enum DType;

enum Input : uint8_t {
  Query,
  Key,
  Values,
  PastKeys,
  PastValues,
  LastPositions,
  TotalLength,
  Cosines,
  Sines,
  Positions,
  Bias,
  Sinks,
  QueryNorm = 14,
  KeyNorm,
  QueryLengths
};

Value atLeast(Value x, Operand low) { return apply(Function::Maximum, x, low); }
Value atMost(Value x, Operand high) {
  return apply(Function::Minimum, x, high);
}

class GroupQueryAttention {
public:
  explicit GroupQueryAttention(Node &node) : node(node) {
    for (const char *name : {"k_quant_type", "v_quant_type"})
      if (node.find<std::string>(name).value_or("NONE") != "NONE")
        unsupported("a quantized cache is not supported");
    node.ignore("kv_cache_bit_width");
    readHeads();
    readLengths();
    if (node.flag("do_rotary"))
      rotateHeads();
    for (size_t unread : {Cosines, Sines, Positions})
      node.optionalInput(unread);
    node.ignore("rotary_interleaved");
  }

  Results import() {
    Results results(3);
    // The position that the first of the keys has.
    Value origin = node.full({I64, {}}, 0);
    if (node.flag("sliding_window_cache")) {
      origin = pastLength - resident(pastLength);
      results[1] = slide(key, PastKeys, origin);
      results[2] = slide(value, PastValues, origin);
    } else {
      results[1] = extend(key, PastKeys);
      results[2] = extend(value, PastValues);
    }
    Attention attention(node, query, key, value, node.attr("scale", 0.0));
    Value end = node.flag("causal", true) ? atMost(positions + 1, lengths)
                                          : lengths + positions * 0;
    Value first = window > 0 ? atLeast(end - window, 0) : end * 0;
    attention.limit(first - origin, end - origin);
    attention.cap = std::max(node.attr("softcap", 0.0), 0.0);
    if (node.has(Bias))
      attention.addBias(biasFrom(origin));
    if (node.has(Sinks))
      attention.sinks = reshape(node.input(Sinks), {1, query.dim(1), 1, 1});
    else if (node.attr("smooth_softmax", 0) == 1)
      attention.sinks = node.full({query.dtype(), Shape(4, 1)}, 0);
    node.ignore("smooth_softmax");
    if (node.attr("qk_output", 0) != 0 && node.wants(3))
      unsupported("the scores as an output are not supported");
    results[0] = mergeHeads(attention.fused());
    return results;
  }

private:
  void readHeads() {
    int64_t heads = countAttr(node, "num_heads");
    int64_t groups = countAttr(node, "kv_num_heads");
    if (node.has(Key)) {
      query = splitHeads(node.input(Query), heads);
      Shape shape{query.dim(0), groups, query.dim(2), query.dim(3)};
      key = reshape(splitHeads(node.input(Key), groups), shape);
      value = reshape(splitHeads(node.input(Values), groups), shape);
    } else {
      Value all = splitHeads(node.input(Query), Dim(heads) + 2 * Dim(groups));
      query = slice(all, 1, 0, heads);
      key = slice(all, 1, heads, groups);
      value = slice(all, 1, heads + groups, groups);
    }
    double epsilon = node.attr("qk_norm_epsilon", 1e-6);
    auto normalize = [&](Value &x, size_t index, const char *name) {
      double own = node.attr(name, epsilon);
      if (node.has(index))
        x = cast(rmsNorm(widen(x), -1, own) * widen(node.input(index)),
                 x.dtype());
    };
    normalize(query, QueryNorm, "q_norm_epsilon");
    normalize(key, KeyNorm, "k_norm_epsilon");
  }

  void readLengths() {
    auto perEntry = [&](size_t index) {
      return reshape(cast(node.input(index), I64), {query.dim(0), 1, 1, 1});
    };
    total = node.dim(TotalLength);
    lengths = perEntry(LastPositions) + 1;
    // A first prompt may be padded at its end.
    Value valid = node.has(QueryLengths)
                      ? perEntry(QueryLengths)
                      : atMost(lengths, node.operand(query.dim(2)));
    pastLength = lengths - valid;
    positions = pastLength + countUp(node, query.dim(2), 1);
    Value fits = apply(Function::And, isWithin(node, lengths - 1, total),
                       isWithin(node, pastLength, total + 1));
    if (node.has(PastKeys) && !node.flag("sliding_window_cache"))
      fits = apply(Function::And, fits, pastLength <= node.operand(capacity()));
    require(fits, "seqlens_k does not fit total_sequence_length and the cache");
  }

  Dim capacity() { return inputOfRank(node, PastKeys, 4).dim(2); }

  void rotateHeads() {
    Value cosines = inputOfRank(node, Cosines, 2);
    Value sines = inputOfShape(node, Sines, cosines.shape());
    Value rows = reshape(positions, {query.dim(0), query.dim(2)});
    if (node.has(Positions)) {
      // In a first prompt, ONNX Runtime counts on from the first.
      Value given = inputOfRank(node, Positions, 2);
      Value counted =
          slice(slice(given, 0, 0, 1), 1, 0, 1) + countUp(node, query.dim(2));
      rows =
          where(equal(valueOf(node, total - query.dim(2)), 0), counted, given);
      checkedIndices(node, rows, cosines.dim(0), /*fromEnd=*/false);
    } else {
      requireAtLeast(node.graph, cosines.dim(0), total,
                     "the sequence is longer than the tables of positions");
    }
    cosines = select(cosines, 0, rows);
    sines = select(sines, 0, rows);
    for (Value *heads : {&query, &key})
      *heads =
          rotate(node, *heads, cosines, sines, node.flag("rotary_interleaved"));
  }

  /// The cache at `index`, with `more` rows of zeros after its own.
  Value cacheWith(size_t index, const Dim &more) {
    Value past = inputOfShape(node, index,
                              {key.dim(0), key.dim(1), capacity(), key.dim(3)});
    return pad(past, Shape(4, 0), {0, 0, more, 0});
  }

  /// Puts the cached rows before `news`, and returns the next cache.
  Value extend(Value &news, size_t index) {
    Value cache = node.has(index)
                      ? cacheWith(index, max(total - capacity(), 0))
                      : node.full({news.dtype(),
                                   {key.dim(0), key.dim(1), total, key.dim(3)}},
                                  0);
    Value next = writeRows(cache, positions, news);
    news = cast(slice(next, 2, 0, total), news.dtype());
    return next;
  }

  /// How many rows a window's cache holds after `count` tokens. It drops many
  /// at once, when it is full.
  Value resident(Value count) {
    if (window < 1)
      invalid("a sliding cache needs a local_window_size");
    requireAtLeast(node.graph, capacity(), window,
                   "the cache is smaller than the window");
    Value dropped = valueOf(node, capacity() - window + 1);
    Value excess = atLeast(count - node.operand(capacity()), 0);
    return count - (excess + dropped - 1) / dropped * dropped;
  }

  /// As `extend`, for a cache whose first row has the position `origin`.
  Value slide(Value &news, size_t index, Value origin) {
    Value all =
        writeRows(cacheWith(index, news.dim(2)), positions - origin, news);
    news = cast(all, news.dtype());
    Value rows =
        lengths - resident(lengths) - origin + countUp(node, capacity(), 1);
    return gather(
        all, 2, expand(rows, {all.dim(0), all.dim(1), capacity(), all.dim(3)}));
  }

  Value biasFrom(Value origin) {
    Value bias = inputOfRank(node, Bias, 4);
    if (!node.flag("sliding_window_cache"))
      return slice(bias, 3, 0, total);
    Shape shape{query.dim(0), bias.dim(1), bias.dim(2), key.dim(2)};
    bias = expand(bias, {shape[0], shape[1], shape[2], bias.dim(3)});
    return gather(bias, 3, expand(origin + countUp(node, key.dim(2)), shape));
  }

  Node &node;
  int64_t window = node.attr("local_window_size", -1);
  /// [batch, heads, length, size]
  Value query, key, value;
  /// No entry of the batch is longer.
  Dim total;
  /// For each entry, the tokens after this step and before it, and the
  /// position of each new one. All have rank 4.
  Value lengths, pastLength, positions;
};

} // namespace

std::vector<Handler> groupQueryAttentionHandlers() {
  return {{"com.microsoft.GroupQueryAttention",
           [](Node &node) { return GroupQueryAttention(node).import(); }}};
}

} // namespace rlx::importer
