// Attention, as the ops of all domains share it, and as ONNX has it.

#include "builder/Attention.h"
#include "builder/Serial.h"
#include "frontend/onnx/Heads.h"

namespace rlx::importer {

Value writeRows(Value cache, Value positions, Value news) {
  return scatter(cache, 2, expand(positions, news.shape()),
                 cast(news, cache.dtype()));
}

Attention::Attention(Node &node, Value query, Value key, Value value,
                     double scale)
    : node(node), dtype(query.dtype()), query(widen(query)), scale(scale) {
  Dim heads = query.dim(1), groups = key.dim(1), size = query.dim(3);
  if (heads.isConstant() && groups.isConstant() &&
      (groups == 0 || heads % groups != 0))
    invalid("{0} heads of queries cannot share {1} heads of keys", heads.str(),
            groups.str());
  // Sizes that must agree may go by different names.
  Shape lead{query.dim(0), groups, key.dim(2)};
  this->key = widen(reshape(key, join({lead, {size}})));
  this->value =
      cast(reshape(value, join({lead, {value.dim(3)}})), this->key.dtype());
  if (scale != 0)
    return;
  this->scale = size.isConstant() ? 1 / std::sqrt(size.value()) : 1;
  if (!size.isConstant())
    this->query = this->query / sqrt(valueOf(node, size, this->query.dtype()));
}

void Attention::addBias(Value term) {
  term = stretchFor(cast(term, query.dtype()),
                    {query.dim(0), query.dim(1), query.dim(2), key.dim(2)});
  bias = bias ? bias + term : term;
}

void Attention::mask(Value allowed, double penalty) {
  addBias(where(allowed, 0.0, penalty));
}

void Attention::maskFuture(const Dim &past, double penalty) {
  mask(keyPositions() <= queryPositions() + node.operand(past), penalty);
}

void Attention::limit(Value first, Value end) {
  spans = cat({expand(first, end.shape()), end}, -1);
  spans = alignAt(spans, 4 - spans.rank(), 4);
}

void Attention::limitToPast(const Dim &past) {
  limit(node.full({DType::I64, {}}, 0),
        queryPositions() + node.operand(past + 1));
}

Value Attention::ungrouped(Value x) const {
  return reshape(x, {x.dim(0), query.dim(1), x.dim(3), x.dim(4)});
}

Value Attention::fused(bool zeroNan) {
  if (!spans && (cap != 0 || sinks))
    limit(node.full({DType::I64, {}}, 0),
          reshape(valueOf(node, key.dim(2)), {1}));
  Value y =
      spans ? spanAttention(grouped(query), grouped(key), grouped(value),
                            grouped(bias), grouped(spans),
                            sinks ? grouped(cast(sinks, query.dtype())) : sinks,
                            scale, cap, zeroNan)
            : attention(grouped(query), grouped(key), grouped(value),
                        grouped(bias), scale, zeroNan);
  return cast(ungrouped(y), dtype);
}

Value Attention::scores() const {
  return ungrouped(matmul(grouped(query), moveAxis(grouped(key), 3, 4))) *
         scale;
}

Value Attention::weigh(Value weights) const {
  return cast(ungrouped(matmul(grouped(weights), grouped(value))), dtype);
}

namespace {

/// Keys beyond the end of the mask are hidden.
void applyMask(Attention &attention, Value mask, const Dim &keys) {
  bool isBool = mask.dtype() == DType::Bool;
  if (mask.rank() > 0 && mask.dim(-1) != 1 && mask.dim(-1) != keys) {
    Shape before(mask.rank(), 0), after = before;
    after.back() = max(keys - mask.dim(-1), 0);
    mask =
        pad(mask, before, after, PadMode::Constant, isBool ? 0.0 : -HUGE_VAL);
  }
  if (isBool)
    attention.mask(mask);
  else
    attention.addBias(mask);
}

Results attentionOp(Node &node) {
  bool isPacked = node.input(0).rank() == 3;
  auto heads = [&](size_t index, const char *count) {
    node.ignore(count);
    return isPacked ? splitHeads(node.input(index), countAttr(node, count))
                    : inputOfRank(node, index, 4);
  };
  Value query = heads(0, "q_num_heads"), key = heads(1, "kv_num_heads"),
        value = heads(2, "kv_num_heads");
  Dim past;
  if (node.has(4) || node.has(5)) {
    key = cat({node.input(4), key}, 2);
    value = cat({node.input(5), value}, 2);
    past = node.input(4).dim(2);
  }
  Attention attention(node, query, key, value, node.attr("scale", 0.0));
  if (node.has(3))
    applyMask(attention, node.input(3), key.dim(2));
  double cap = node.attr("softcap", 0.0);
  bool wantsF64 = node.findType("softmax_precision") == DType::F64;
  bool isFused = !wantsF64 && !node.wants(3), isCausal = node.flag("is_causal");
  if (node.has(6)) {
    // In a cache of fixed size, the queries are the last of the keys in use.
    Value end =
        reshape(cast(node.input(6), DType::I64), {query.dim(0), 1, 1, 1});
    if (isCausal)
      end = end + attention.queryPositions() - node.operand(query.dim(2) - 1);
    if (isFused)
      attention.limit(node.full({DType::I64, {}}, 0), end);
    else
      attention.mask(attention.keyPositions() < end);
  } else if (isCausal && isFused && !node.has(3)) {
    attention.limitToPast(past);
  } else if (isCausal) {
    attention.maskFuture(past);
  }
  bool mayHideAll = node.has(3) || node.has(6);

  auto finish = [&](Value y) { return isPacked ? mergeHeads(y) : y; };
  int64_t shown = node.attr("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3)
    invalid(
        "expected attribute 'qk_matmul_output_mode' to be 0 to 3, found {0}",
        shown);
  attention.cap = std::max(cap, 0.0);
  if (isFused)
    return {finish(attention.fused(mayHideAll)), key, value};

  Value scores = attention.scores();
  Value capped = cap > 0 ? tanh(scores / cap) * cap : scores;
  Value biased = attention.biased(capped);
  Value weights =
      cast(softmax(wantsF64 ? cast(biased, DType::F64) : biased, -1),
           scores.dtype());
  if (mayHideAll)
    weights = where(equal(reduce(biased, ReduceKind::Max, {-1}), -HUGE_VAL), 0,
                    weights);
  std::array stages{scores, capped, biased, weights};
  return {finish(attention.weigh(weights)), key, value,
          cast(stages[shown], query.dtype())};
}

} // namespace

std::vector<Handler> attentionHandlers() {
  return {{"Attention", attentionOp}};
}

} // namespace rlx::importer
