// Attention, a few queries at a time: their scores exist only as rows of
// scratch memory, and only for the keys that they see.

#include "codegen/generators/Attention.h"
#include "codegen/emitter/Approximations.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/generators/Generators.h"

namespace rlx {
namespace {

using enum DType;

/// Null in place of a literal that changes nothing.
const Element *unless(double neutral, const Element *element) {
  return element && element->kind == Element::Literal &&
                 element->literal.as<double>() == neutral
             ? nullptr
             : element;
}

Val least(Val a, Val b) { return choose(a < b, a, b); }
Val most(Val a, Val b) { return choose(a < b, b, a); }

void generateAttention(AttentionTerms terms) {
  auto [one, several] = oneOrSeveral(terms.rows);
  if (several != 0)
    addQueryTileStage(terms, several);
  if (one != 0)
    addOneQueryStage(terms, one);
}

} // namespace

AttentionTerms::AttentionTerms(Kernel &kernel, mlir::Operation *op,
                               mlir::Value biases, Scalar scale, bool zeroNan)
    : kernel(kernel), formula(kernel.formula), dtype(dtypeOf(op->getResult(0))),
      scale(scale), zeroNan(zeroNan) {
  Shape keyShape = shapeOf(op->getOperand(1));
  heads = formula.variables(shapeOf(op->getResult(0)));
  store = formula.store(heads);
  feature = heads.back();
  row = heads.end()[-2];
  heads.resize(heads.size() - 2);
  rows = formula.extentOf(row);
  features = formula.extentOf(feature);
  keys = keyShape.end()[-2];
  depth = keyShape.back();
  column = formula.variable(keys);
  step = formula.variable(depth);
  query = trace(op->getOperand(0), row, step);
  key = trace(op->getOperand(1), column, step);
  value = trace(op->getOperand(2), column, feature);
  bias = unless(0, trace(biases, row, column));
}

AttentionTerms::AttentionTerms(Kernel &kernel, AttentionOp op)
    : AttentionTerms(kernel, op, op.getBias(), op.getScale(), op.getZeroNan()) {
  findSharers();
}

AttentionTerms::AttentionTerms(Kernel &kernel, SpanAttentionOp op)
    : AttentionTerms(kernel, op, op.getBias(), op.getScale(), op.getZeroNan()) {
  spanStart = trace(op.getSpans(), row, 0);
  spanEnd = trace(op.getSpans(), row, 1);
  sink = unless(-HUGE_VAL, trace(op.getSinks(), row, 0));
  cap = op.getCap().as<double>();
  findSharers();
}

const Element *AttentionTerms::trace(mlir::Value operand, const Dim &outer,
                                     const Dim &inner) {
  Shape index = heads;
  llvm::append_values(index, outer, inner);
  return operand ? formula.element(operand, index) : nullptr;
}

void AttentionTerms::findSharers() {
  // An export repeats each head of keys, and so reads head `h / n` of them.
  if (!heads.empty())
    formula.split(heads);
  if (heads.empty() || !formula.extentOf(heads.back()).isConstant() ||
      formula.dependsOn(key, heads.back()) ||
      formula.dependsOn(value, heads.back())) {
    sharer = formula.variable(1);
    return;
  }
  sharer = heads.back();
  sharers = formula.extentOf(sharer).value();
  heads.pop_back();
}

std::pair<Val, Val> AttentionTerms::spanOf(Site &site,
                                           const Bindings &at) const {
  Emitter &e = site.e;
  Val end = least(most(site.value(spanEnd, at), e.index(0)), e.index(keys));
  return {least(most(site.value(spanStart, at), e.index(0)), end), end};
}

Span AttentionTerms::visibleKeys(Site &site, llvm::ArrayRef<Bindings> queries,
                                 int64_t multiple) const {
  if (!spanEnd)
    return {0, keys};
  auto [first, end] = spanOf(site, queries[0]);
  for (const Bindings &at : queries.drop_front()) {
    auto [start, stop] = spanOf(site, at);
    first = least(first, start);
    end = most(end, stop);
  }
  // A sum of two symbols tells the emitter that the length is not negative.
  Dim begin = site.e.let(site.e.bind(first) / multiple) * multiple;
  return {begin, begin + site.e.bind(end - site.e.index(begin))};
}

Vals AttentionTerms::weigh(Site &site, llvm::ArrayRef<Bindings> queries,
                           llvm::ArrayRef<Row> scores, const Dim &first) const {
  Emitter &e = site.e;
  DType sumType = scores[0].buffer.dtype;
  auto narrow = [](Val index) { return convert(index, I64, I32); };
  Vals starts, lengths, largest;
  for (const Bindings &at : spanEnd ? queries : queries.take_front(0)) {
    auto [start, end] = spanOf(site, at);
    starts.push_back(narrow(start - e.index(first)));
    lengths.push_back(narrow(end - start));
  }
  Val laneNumbers = narrow(e.index(Emitter::lane()));
  auto logit = [&](size_t i, const Lanes &lanes) {
    Val score = scores[i].read(lanes) * scale;
    if (cap != 0)
      score = compute(Function::Tanh, sumType, score * (1 / cap)) * cap;
    if (bias)
      score =
          score +
          site.value(bias, queries[i].with(column, Lanes{first + lanes.begin,
                                                         lanes.count}));
    if (!spanEnd)
      return score;
    Val inSpan = laneNumbers + (narrow(e.index(lanes.begin)) - starts[i]);
    return choose(belowUnsigned(inSpan, lengths[i]), score,
                  score.like(-HUGE_VAL));
  };
  Vals sums = exponentiate(scores, logit, &largest);
  for (size_t i = 0; i < sums.size(); ++i) {
    Val sum = sums[i], usable = 0 < sum;
    if (zeroNan || spanEnd) {
      Val isKept = zeroNan ? usable : 0 < lengths[i];
      e.branch({{0, e.bind(choose(isKept, e.index(0), e.index(1)))}}, [&] {
        e.sweep(scores[i].length,
                [&](auto &lanes) { scores[i].write(lanes, sum.like(0)); });
      });
    }
    if (sink)
      sum = sum + compute(Function::Exp, sumType,
                          site.value(sink, queries[i]) - largest[i]);
    // If the sum is NaN so is some weight; if it is zero, there are no keys.
    sums[i] = choose(usable, 1 / sum, sum.like(1));
  }
  return sums;
}

template <>
void generate(Kernel &kernel, AttentionOp op) {
  generateAttention({kernel, op});
}

template <>
void generate(Kernel &kernel, SpanAttentionOp op) {
  generateAttention({kernel, op});
}

} // namespace rlx
