// Finds positions, and reads and writes at them.

#include "builder/Serial.h"
#include "builder/compose/Compositions.h"

namespace rlx {
namespace {

using enum ReduceKind;

/// A tensor with its indexed axes merged into the first, and the positions on
/// that axis which some tuples of indices name.
struct Slices {
  Value data, positions;
};

Slices findSlices(Composer &composer, Value x, Value indices,
                  int64_t batchRank) {
  indices = cast(indices, DType::I64);
  int64_t depth = indices.dim(-1).value(), last = indices.rank() - 1;
  if (batchRank < 0 || batchRank > last || depth > x.rank() - batchRank)
    invalid("indices of shape {0} do not fit data of shape {1} with {2} batch "
            "axes",
            str(indices.shape()), str(x.shape()), batchRank);
  int64_t end = batchRank + depth;
  Dim count = product(subShape(x.shape(), 0, end));

  Shape batch = subShape(x.shape(), 0, batchRank);
  Value offset =
      alignAt(reshape(composer.arange(product(batch)), batch), 0, last);
  Value inRange =
      composer.full({DType::Bool, subShape(indices.shape(), 0, last)}, true);
  for (int64_t i = 0; i < depth; ++i) {
    Operand size = composer.operand(x.dim(batchRank + i));
    Value index = dropAxes(slice(indices, last, i, 1), {last});
    index = where(index < 0, index + size, index);
    inRange = where(inRange, where(index < 0, false, index < size), false);
    offset = offset * size + index;
  }
  return {reshape(x, join({{count}, subShape(x.shape(), end, x.rank())})),
          where(inRange, offset, composer.operand(count))};
}

} // namespace

Value tapPositions(Composer &composer, const Window &window, int64_t axis,
                   const Dim &windows, const Dim &taps) {
  Value starts = countUp(composer, windows, 1) * window.strides[axis] -
                 composer.operand(window.padBefore[axis]);
  return starts + countUp(composer, taps) * window.dilations[axis];
}

Value findMaxima(Composer &composer, Value x, Value maxima,
                 const Window &window) {
  int64_t rank = x.rank() - 2;
  Value patches = x, position, inside;
  Shape spread{x.dim(0), x.dim(1)};
  Ints tapAxes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim size = x.dim(axis + 2), windows = maxima.dim(axis + 2);
    Value index =
        tapPositions(composer, window, axis, windows, window.kernel[axis]);
    patches = select(patches, 2 * axis + 2, index);
    index = alignAt(index, 2 * axis, 2 * rank);
    Value fits = isWithin(composer, index, size);
    inside = inside ? apply(Function::And, inside, fits) : fits;
    position = position ? position * composer.operand(size) + index : index;
    spread = join({spread, {windows, 1}});
    tapAxes.push_back(2 * axis + 3);
  }
  Value found = equal(patches, reshape(maxima, spread));
  if (isFloat(x.dtype()))
    found = apply(Function::Or, found, apply(Function::IsNan, patches));
  position = where(apply(Function::And, found, inside), position, INT64_MAX);
  return dropAxes(reduce(position, ReduceKind::Min, tapAxes), tapAxes);
}

Value findExtreme(Composer &composer, Value x, ReduceKind kind, int64_t axis,
                  bool last) {
  Value hit = equal(x, reduce(x, kind, {axis}));
  if (isFloat(x.dtype()))
    hit = apply(Function::Or, hit, apply(Function::IsNan, x));
  // Narrow positions fill twice as many lanes, and have a minimum on any CPU.
  bool isShort = (INT32_MAX - x.dim(axis)).isNonNegative() && x.dim(axis) != 0;
  Value positions =
      cast(composer.positions(x, axis), isShort ? DType::I32 : DType::I64);
  int64_t none = last ? -1 : isShort ? INT32_MAX : INT64_MAX;
  return cast(reduce(where(hit, positions, none), last ? Max : Min, {axis}),
              DType::I64);
}

Value gatherSlices(Composer &composer, Value x, Value indices,
                   int64_t batchRank) {
  auto [data, positions] = findSlices(composer, x, indices, batchRank);
  return select(data, 0, positions);
}

Value scatterAnyType(Value x, int64_t axis, Value indices, Value values,
                     std::optional<ReduceKind> update) {
  if (!update || x.dtype() != DType::Bool)
    return scatter(x, axis, indices, values, update);
  Value y = scatter(cast(x, DType::U8), axis, indices, cast(values, DType::U8),
                    update == Sum ? Max : update);
  return cast(y, DType::Bool);
}

Value scatterSlices(Composer &composer, Value x, Value indices, Value values,
                    std::optional<ReduceKind> update) {
  auto [data, positions] = findSlices(composer, x, indices, 0);
  Shape inner = subShape(data.shape(), 1, data.rank());
  Dim count = product(positions.shape());
  values = reshape(values, join({{count}, inner}));
  positions = alignAt(reshape(positions, {count}), 0, data.rank());
  return reshape(scatterAnyType(data, 0, expand(positions, values.shape()),
                                values, update),
                 x.shape());
}

} // namespace rlx
