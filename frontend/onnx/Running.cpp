// Ops whose results build up step by step.

#include "builder/Serial.h"
#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

/// `x` as [outer, size, inner], around an axis that only a run knows.
Value splitAround(Node &node, Value x, Value axis) {
  axis = reshape(cast(axis, DType::I64), {1});
  axis = where(axis < 0, axis + x.rank(), axis);
  require(apply(Function::And, axis >= 0, axis < x.rank()),
          "the axis is out of range");
  Value sizes = node.graph.dims(x.shape()), axes = node.graph.arange(x.rank());
  auto sizeOf = [&](Value mask) {
    return reduce(where(mask, sizes, 1), ReduceKind::Prod, {0});
  };
  return reshape(x,
                 bindSizes(cat({sizeOf(axes < axis), sizeOf(equal(axes, axis)),
                                sizeOf(axes > axis)},
                               0)));
}

auto running(ReduceKind kind) {
  return [=](Node &node) {
    bool splits = node.isRunTime(1), reverses = node.flag("reverse");
    Value input = node.input(0);
    Value x = splits ? splitAround(node, input, node.input(1)) : input;
    int64_t axis = splits ? 1 : node.scalar(1).as<int64_t>();
    axis = normalizeAxis(axis, x.rank());
    Dim size = x.dim(axis);
    auto inOrder = [&](Value y) {
      return reverses ? slice(y, axis, max(size - 1, 0), size, -1) : y;
    };
    x = inOrder(x);
    if (node.flag("exclusive")) {
      Shape before(x.rank(), 0), after(x.rank(), 0);
      before[axis] = 1;
      x = pad(x, before, after, PadMode::Constant, kind == ReduceKind::Prod);
      x = slice(x, axis, 0, size);
    }
    return reshape(inOrder(cumulative(x, kind, axis)), input.shape());
  };
}

/// Gaussian elimination with partial pivoting. Trip k spoils the rows up to k,
/// which no later trip reads.
Value determinant(Node &node) {
  Value x = widen(node.input(0));
  requireEqual(node.graph, x.dim(-2), x.dim(-1), "the matrices are not square");
  Shape batch = subShape(x.shape(), 0, x.rank() - 2);
  auto eliminate = [&](Value number, const Values &carried) {
    Value a = carried[0], k = reshape(number, {1}), row = node.positions(a, -2);
    Value sizes = where(row < k, -1, abs(select(a, -1, k)));
    Value best = slice(argSort(sizes, -2, /*descending=*/true), -2, 0, 1);
    Value pivotRow = gather(a, -2, expand(best, join({batch, {1, a.dim(-1)}})));
    Value pivot = select(pivotRow, -1, k);
    a = where(equal(row, best), select(a, -2, k), a);
    Value factors = where(equal(pivot, 0), 0, select(a, -1, k) / pivot);
    return Trip{{a - factors * pivotRow,
                 carried[1] * where(equal(best, k), pivot, -pivot)}};
  };
  Value one = node.graph.full({x.dtype(), join({batch, {1, 1}})}, 1);
  Value y = loop(node.graph, x.dim(-1), {x, one}, eliminate)[1];
  return cast(reshape(y, batch), node.input(0).dtype());
}

} // namespace

std::vector<Handler> runningHandlers() {
  return {
      {"CumProd", running(ReduceKind::Prod)},
      {"CumSum", running(ReduceKind::Sum)},
      {"Det", determinant},
  };
}

} // namespace rlx::importer
