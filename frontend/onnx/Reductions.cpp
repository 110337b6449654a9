// Reductions, and the softmax family.

#include "builder/compose/Compositions.h"
#include "frontend/onnx/RunTimeShapes.h"

namespace rlx::importer {
namespace {

using enum ReduceKind;

Value finish(Node &node, Value reduced, const Ints &axes) {
  return node.flag("keepdims", true) ? reduced : dropAxes(reduced, axes);
}

/// The axes are an input from opset `since` on.
auto reduction(Value (*formula)(Value, const Ints &), int64_t since = 18) {
  return [=](Node &node) {
    Value x = node.input(0);
    bool emptyMeansAll = !node.flag("noop_with_empty_axes");
    if (node.isRunTime(1))
      return run_time::reduce(node, x, node.input(1), formula);
    Ints axes = node.axes(1, since, x.rank()).value_or(Ints());
    if (emptyMeansAll && axes.empty())
      axes = axisRange(0, x.rank());
    return finish(node, cast(formula(x, axes), x.dtype()), axes);
  };
}

template <ReduceKind kind>
Value plain(Value x, const Ints &axes) {
  if (x.dtype() == DType::Bool) // The empty minimum, 255, is still true.
    return reduce(cast(x, DType::U8), kind, axes);
  return reduce(x, kind, axes);
}

Value sumSquare(Value x, const Ints &axes) {
  x = widen(x);
  return reduce(x * x, Sum, axes);
}

Value l1(Value x, const Ints &axes) { return plain<Sum>(abs(x), axes); }

Value l2(Value x, const Ints &axes) {
  return sqrt(sumSquare(asFloat(x), axes));
}

Value logSum(Value x, const Ints &axes) {
  return log(reduce(asFloat(x), Sum, axes));
}

Value logSumExp(Value x, const Ints &axes) {
  x = asFloat(x);
  Value peak = reduce(x, Max, axes);
  Value shift = where(apply(Function::IsInf, peak), 0, peak);
  return logSum(exp(x - shift), axes) + shift;
}

auto argExtreme(ReduceKind kind) {
  return [=](Node &node) {
    Value x = node.input(0);
    int64_t axis = normalizeAxis(node.attr("axis", 0), x.rank());
    Shape others = x.shape();
    others[axis] = 1;
    requireAtLeast(node.graph, x.dim(axis), min(product(others), 1),
                   "the axis has no elements to choose from");
    bool last = node.flag("select_last_index");
    return finish(node, findExtreme(node, x, kind, axis, last), {axis});
  };
}

/// Until opset 13, these ops took all axes from `axis` on as one.
auto alongAxis(Value (*formula)(Node &, Value, int64_t)) {
  return [=](Node &node) {
    Value x = node.input(0);
    bool merges = node.opset < 13;
    int64_t axis = normalizeAxis(node.attr("axis", merges ? 1 : -1), x.rank());
    Value y = formula(node, merges ? mergeFrom(x, axis) : x, axis);
    return reshape(cast(y, x.dtype()), x.shape());
  };
}

Value softmaxOp(Node &, Value x, int64_t axis) { return softmax(x, axis); }

Value logSoftmax(Node &, Value x, int64_t axis) {
  x = widen(x);
  // Spelled in two ways, the difference is made twice and never stored.
  Value largest = reduce(x, Max, {axis});
  return x + -largest - logSum(exp(x - largest), {axis});
}

Value hardmax(Node &node, Value x, int64_t axis) {
  Value first = findExtreme(node, x, Max, axis, /*last=*/false);
  return equal(node.positions(x, axis), first);
}

} // namespace

std::vector<Handler> reductionHandlers() {
  return {
      {"ArgMax", argExtreme(Max)},
      {"ArgMin", argExtreme(Min)},
      {"Hardmax", alongAxis(hardmax)},
      {"LogSoftmax", alongAxis(logSoftmax)},
      {"ReduceL1", reduction(l1)},
      {"ReduceL2", reduction(l2)},
      {"ReduceLogSum", reduction(logSum)},
      {"ReduceLogSumExp", reduction(logSumExp)},
      {"ReduceMax", reduction(plain<Max>)},
      {"ReduceMean", reduction(plain<Mean>)},
      {"ReduceMin", reduction(plain<Min>)},
      {"ReduceProd", reduction(plain<Prod>)},
      {"ReduceSum", reduction(plain<Sum>, 13)},
      {"ReduceSumSquare", reduction(sumSquare)},
      {"Softmax", alongAxis(softmaxOp)},
  };
}

} // namespace rlx::importer
