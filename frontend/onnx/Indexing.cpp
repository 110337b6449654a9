// Ops that pick elements by their indices.

#include "frontend/onnx/RunTimeShapes.h"

namespace rlx::importer {
namespace {

/// No axis is longer, and arithmetic within this range cannot overflow.
int64_t tame(int64_t index) {
  constexpr int64_t longest = int64_t{1} << 48;
  return std::clamp(index, -longest, longest);
}

/// Counts a negative index from the end, and clamps it to [low, high].
Dim sliceBound(const DimFacts &facts, Dim index, const Dim &size,
               const Dim &low, const Dim &high) {
  if (index.isConstant())
    index = tame(index.value());
  // Exporters write the limits of 32 or 64 bits for "as far as it goes".
  if (index.isConstant() && !size.isConstant()) {
    if (index.value() >= INT32_MAX)
      return high;
    if (index.value() <= -INT32_MAX)
      return facts.smaller(low, high);
  }
  if (facts.isNonNegative(index))
    return facts.smaller(index, high);
  Dim position = index + size * facts.isLess(index, 0);
  return facts.smaller(facts.larger(position, low), high);
}

Value sliceAxis(DimFacts &facts, Value x, int64_t axis, Dim start, Dim end,
                int64_t step) {
  if (step == 0)
    invalid("the step on axis {0} is zero", axis);
  step = tame(step);
  Dim size = x.dim(axis);
  facts.addNonNegative(size);
  Dim last = step > 0 ? size : size - 1;
  // An empty slice may start anywhere. Left as it is, the start keeps `size`
  // from standing twice in the result's.
  if (step < 0 || size.isConstant() || !facts.isNonNegative(start))
    start = sliceBound(facts, start, size, 0, last);
  else if (start.isConstant())
    start = tame(start.value());
  end = sliceBound(facts, end, size, step > 0 ? 0 : -1, last);
  Dim distance = facts.larger(step > 0 ? end - start : start - end, 0);
  Dim count = ceilDiv(distance, std::abs(step));
  return slice(x, axis, count == 0 ? 0 : start, count,
               count == 0 || count == 1 ? 1 : step);
}

Value gatherOp(Node &node) {
  Value x = node.input(0), indices = node.input(1);
  int64_t axis = normalizeAxis(node.attr("axis", 0), x.rank());
  std::optional<Scalar> only = node.literal(1);
  if (!only || !isInteger(indices.dtype()))
    return select(x, axis, checkedIndices(node, indices, x.dim(axis)));

  // One fixed index makes a view.
  int64_t index = tame(only->as<int64_t>());
  Dim size = x.dim(axis);
  checkedIndices(node, indices, size);
  return reshape(slice(x, axis, index < 0 ? size + index : index, 1),
                 join({subShape(x.shape(), 0, axis), indices.shape(),
                       subShape(x.shape(), axis + 1, x.rank())}));
}

Value trilu(Node &node) {
  Value x = node.input(0);
  Value diagonal = node.positions(x, -1) - node.positions(x, -2);
  Operand k = node.has(1) ? Operand(reshape(node.input(1), {})) : Operand(0);
  return where(node.flag("upper", true) ? diagonal >= k : diagonal <= k, x, 0);
}

Value oneHot(Node &node) {
  Value indices = cast(node.input(0), DType::I64), values = node.input(2);
  int64_t axis = normalizeAxis(node.attr("axis", -1), indices.rank() + 1);
  Dim depth = node.isRunTime(1)
                  ? bindSizes(cast(reshape(node.input(1), {1}), DType::I64))[0]
                  : node.dim(1);
  Shape shape = indices.shape();
  shape.insert(shape.begin() + axis, 1);
  indices = reshape(indices, shape);
  if (node.opset >= 11)
    indices = where(indices < 0, indices + node.operand(depth), indices);
  Value classes = alignAt(node.graph.arange(depth), axis, indices.rank());
  return where(equal(indices, classes), slice(values, 0, 1, 1),
               slice(values, 0, 0, 1));
}

} // namespace

Value sliceOp(Node &node) {
  for (size_t index : {1, 2, 3, 4})
    if (node.isRunTime(index) ||
        (index == 4 && node.has(4) && !isStatic(node.dims(4))))
      return run_time::slice(node);
  Value x = node.input(0);
  // The retired DynamicSlice had these inputs earlier.
  int64_t since = node.has(1) ? 1 : 10;
  std::optional<Shape> starts = node.list("starts", 1, since);
  std::optional<Shape> ends = node.list("ends", 2, since);
  if (!starts || !ends)
    invalid("the starts or the ends are missing");
  size_t count = starts->size();
  Ints axes =
      node.axes(3, since, x.rank()).value_or(axisRange(0, std::ssize(*starts)));
  Ints steps = node.has(4) ? node.ints(4) : Ints(count, 1);
  if (ends->size() != count || axes.size() != count || steps.size() != count)
    invalid("found {0} starts, {1} ends, {2} axes and {3} steps", count,
            ends->size(), axes.size(), steps.size());
  for (auto [axis, start, end, step] : llvm::zip(axes, *starts, *ends, steps))
    x = sliceAxis(node.folder.facts(), x, axis, start, end, step);
  return x;
}

std::vector<Handler> indexingHandlers() {
  return {
      {"Gather", gatherOp},
      {"OneHot", oneHot},
      {"Slice", sliceOp},
      {"Trilu", trilu},
  };
}

} // namespace rlx::importer
