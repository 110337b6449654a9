// The ways between sizes and values, for ops that compute one from the other.

#ifndef RLX_BUILDER_COMPOSE_SIZES_H
#define RLX_BUILDER_COMPOSE_SIZES_H

#include "builder/Control.h"
#include "builder/compose/Formulas.h"

#include "llvm/ADT/Sequence.h"

namespace rlx {

/// The size that a single number truncates to.
inline Dim sizeFrom(Value number) {
  return bindSizes(cast(number, DType::I64)).front();
}

/// A size as a value of rank 0.
inline Value valueOf(Composer &composer, const Dim &size,
                     DType dtype = DType::I64) {
  return cast(reshape(composer.dims({size}), {}), dtype);
}

/// 0, 1, ..., size - 1, followed by `trailing` axes of size 1.
inline Value countUp(Composer &composer, const Dim &size, int64_t trailing = 0,
                     DType dtype = DType::I64) {
  return cast(alignAt(composer.arange(size), 0, trailing + 1), dtype);
}

/// The slice at `index` of an axis, without that axis.
inline Value at(Value x, int64_t axis, const Dim &index) {
  return dropAxes(slice(x, axis, index, 1), {normalizeAxis(axis, x.rank())});
}

/// Moves one axis, and keeps the order of the others.
inline Value moveAxis(Value x, int64_t from, int64_t to) {
  from = normalizeAxis(from, x.rank());
  Ints axes = axisRange(0, x.rank());
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + normalizeAxis(to, x.rank()), from);
  return permute(x, axes);
}

/// Whether 0 <= index < size.
inline Value isWithin(Composer &composer, Value index, const Dim &size) {
  return apply(Function::And, index >= 0,
               index < composer.operand(size, index.dtype()));
}

} // namespace rlx

#endif // RLX_BUILDER_COMPOSE_SIZES_H
