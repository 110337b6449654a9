// Attention, and the rotation that gives its queries and keys their positions.

#include "builder/Attention.h"
#include "frontend/onnx/Heads.h"

namespace rlx::importer {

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

Value Attention::ungrouped(Value x) const {
  return reshape(x, {x.dim(0), query.dim(1), x.dim(3), x.dim(4)});
}

Value Attention::fused(bool zeroNan) const {
  Value y = attention(grouped(query), grouped(key), grouped(value),
                      bias ? grouped(bias) : bias, scale, zeroNan);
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
  bool isCausal = node.flag("is_causal");
  if (node.has(6)) {
    // In a cache of fixed size, the queries are the last of the keys in use.
    Value end = alignAt(cast(node.input(6), DType::I64), 0, 4);
    if (isCausal)
      end = end + attention.queryPositions() - node.operand(query.dim(2) - 1);
    attention.mask(attention.keyPositions() < end);
  } else if (isCausal) {
    attention.maskFuture(past);
  }
  bool mayHideAll = node.has(3) || node.has(6);

  auto finish = [&](Value y) { return isPacked ? mergeHeads(y) : y; };
  double cap = node.attr("softcap", 0.0);
  bool wantsF64 = node.findType("softmax_precision") == DType::F64;
  int64_t shown = node.attr("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3)
    invalid(
        "expected attribute 'qk_matmul_output_mode' to be 0 to 3, found {0}",
        shown);
  if (cap <= 0 && !wantsF64 && !node.wants(3))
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

Value rotaryEmbedding(Node &node) {
  Value input = node.input(0);
  node.ignore("num_heads");
  Value x =
      widen(input.rank() == 3 ? splitHeads(input, countAttr(node, "num_heads"))
                              : inputOfRank(node, 0, 4));
  Dim rotated = node.attr("rotary_embedding_dim", 0);
  if (rotated == 0)
    rotated = x.dim(3);
  Dim half = rotated / 2;

  // The members of each pair get an axis, along which a flip swaps them.
  bool interleaved = node.flag("interleaved");
  int64_t pairAxis = interleaved ? 4 : 3;
  auto paired = [&](Value y, const Dim &members) {
    return reshape(
        y, join({subShape(y.shape(), 0, 3),
                 interleaved ? Shape{half, members} : Shape{members, half}}));
  };
  Value positions;
  if (node.has(3))
    positions = checkedIndices(
        node, inputOfRank(node, 3, 2),
        min(inputOfRank(node, 1, 2).dim(0), inputOfRank(node, 2, 2).dim(0)),
        /*fromEnd=*/false);
  auto table = [&](size_t index) {
    Value rows = positions ? select(node.input(index), 0, positions)
                           : inputOfRank(node, index, 3);
    return paired(reshape(widen(rows), {rows.dim(0), 1, rows.dim(1), half}), 1);
  };
  Value pairs = paired(slice(x, 3, 0, rotated), 2);
  Value sign = countUp(node, 2, 4 - pairAxis, x.dtype()) * 2 - 1;
  Value y =
      pairs * table(1) + slice(pairs, pairAxis, 1, 2, -1) * (table(2) * sign);
  y = mergeFrom(y, 3);
  if (rotated != x.dim(3))
    y = cat({y, slice(x, 3, rotated, x.dim(3) - rotated)}, 3);
  return cast(input.rank() == 3 ? mergeHeads(y) : y, input.dtype());
}

} // namespace

std::vector<Handler> attentionHandlers() {
  return {{"Attention", attentionOp}, {"RotaryEmbedding", rotaryEmbedding}};
}

} // namespace rlx::importer
