// Burn's pools.

#include "frontend/burn/Layers.h"

namespace rlx::importer::burn {
namespace {

/// Burn's ceil_mode keeps a last window that starts past the input, which ours
/// drops. It holds no element, so its result is `empty`. The stated shape says
/// whether it is there, so that a file without it is read too.
Value withEmptyWindows(Operation &op, Value y, Value x, const Window &window,
                       Scalar empty) {
  Shape stated = op.outType().shape, before(y.rank(), 0), after = before;
  if (!op.payload["ceil_mode"].boolean() || stated.size() != after.size())
    return y;
  for (int64_t axis : spatialAxes(x)) {
    size_t i = axis - 2;
    Dim slack =
        x.dim(axis) + window.padBefore[i] + window.padAfter[i] - window.span(i);
    if (stated[axis] == ceilDiv(slack, window.strides[i]) + 1)
      after[axis] = stated[axis] - y.dim(axis);
  }
  return after == before ? y : pad(y, before, after, PadMode::Constant, empty);
}

auto poolOp(int64_t rank, PoolKind kind, bool withIndices = false) {
  return [=](Operation &op) -> Results {
    Value x = ofRank(op, "x", rank + 2);
    Window window =
        windowIn(op.payload, perAxis(op.payload["kernel_size"], rank));
    bool isMean = kind == PoolKind::Mean;
    Value y = pool(x, kind, window, op.payload["ceil_mode"].boolean(),
                   isMean && op.payload["count_include_pad"].boolean());
    Value out = withEmptyWindows(op, y, x, window, isMean ? 0.0 : -HUGE_VAL);
    if (!withIndices)
      return out;
    Value found = findMaxima(op, x, y, window);
    found = where(equal(found, INT64_MAX), -1, found);
    return {out, op.asOutIndices(withEmptyWindows(op, found, x, window, -1))};
  };
}

/// Bin `i` of an axis runs from floor(i * from / to) to ceil((i + 1) * from /
/// to). A mean over a box is the mean along each axis in turn.
Value averageBins(Operation &op, Value x, int64_t axis, int64_t to) {
  int64_t from = x.dim(axis).value();
  Value bin = countUp(op, to, 1), start = bin * from / to;
  Value end = ((bin + 1) * from + (to - 1)) / to;
  Value index = start + countUp(op, ceilDiv(from, to) + 1);
  // An index past the end reads as zero.
  Value terms = select(x, axis, where(index < end, index, from));
  Value count = alignAt(cast(end - start, x.dtype()), axis, terms.rank());
  return dropAxes(reduce(terms, ReduceKind::Sum, {axis + 1}) / count,
                  {axis + 1});
}

auto adaptivePool(int64_t rank) {
  return [=](Operation &op) {
    Value x = ofRank(op, "x", rank + 2);
    Ints sizes = outputSize(op, rank), kernel;
    if (sizes == Ints(rank, 1))
      return reduce(x, ReduceKind::Mean, spatialAxes(x));
    for (auto [axis, to] : llvm::zip(spatialAxes(x), sizes))
      if (x.dim(axis) % to == 0)
        kernel.push_back(x.dim(axis).value() / to);
    if (kernel.size() == sizes.size())
      return pool(x, PoolKind::Mean, {kernel, kernel});
    Value y = widen(x);
    for (auto [axis, to] : llvm::zip(spatialAxes(x), sizes))
      y = averageBins(op, y, axis, to);
    return cast(y, x.dtype());
  };
}

} // namespace

Handlers poolHandlers() {
  Handlers table;
  for (int64_t rank : {1, 2, 3}) {
    std::string suffix = std::to_string(rank) + "d";
    table["AdaptiveAvgPool" + suffix] = adaptivePool(rank);
    table["AvgPool" + suffix] = poolOp(rank, PoolKind::Mean);
    table["MaxPool" + suffix] = poolOp(rank, PoolKind::Max);
    table["MaxPool" + suffix + "WithIndices"] =
        poolOp(rank, PoolKind::Max, /*withIndices=*/true);
  }
  return table;
}

} // namespace rlx::importer::burn
