// Short names for what many formulas need.

#ifndef RLX_BUILDER_COMPOSE_FORMULAS_H
#define RLX_BUILDER_COMPOSE_FORMULAS_H

#include "builder/Composer.h"
#include "ir/Fail.h"

#include <cmath>

namespace rlx {

inline Value exp(Value x) { return apply(Function::Exp, x); }
inline Value log(Value x) { return apply(Function::Log, x); }
inline Value abs(Value x) { return apply(Function::Abs, x); }
inline Value sqrt(Value x) { return apply(Function::Sqrt, x); }
inline Value tanh(Value x) { return apply(Function::Tanh, x); }
inline Value pow(Value x, Operand y) { return apply(Function::Pow, x, y); }
inline Value equal(Value a, Operand b) { return apply(Function::Equal, a, b); }

/// Floats narrower than f32 lose too much in sums and in long formulas.
inline Value widen(Value x) {
  return isFloat(x.dtype()) && bitWidth(x.dtype()) < 32 ? cast(x, DType::F32)
                                                        : x;
}

/// For an integer in a formula that only floats have.
inline Value asFloat(Value x) {
  return isFloat(x.dtype()) ? widen(x) : cast(x, DType::F64);
}

/// The factor need not be a value of x's type.
inline Value scaled(Value x, double factor) {
  if (factor == 1)
    return x;
  return isFloat(x.dtype()) ? x * factor : cast(asFloat(x) * factor, x.dtype());
}

/// Merges the axes from `axis` on into one.
inline Value mergeFrom(Value x, int64_t axis) {
  return reshape(x, join({subShape(x.shape(), 0, axis),
                          {product(subShape(x.shape(), axis, x.rank()))}}));
}

/// Removes `axes`, which are normalized and have size 1.
inline Value dropAxes(Value x, const Ints &axes) {
  Shape shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    if (!llvm::is_contained(axes, axis))
      shape.push_back(x.dim(axis));
  return reshape(x, shape);
}

/// The axes after N and C.
inline Ints spatialAxes(Value x) {
  if (x.rank() < 2)
    invalid("expected an input of shape [N, C, ...], found {0}",
            str(x.shape()));
  return axisRange(2, x.rank());
}

} // namespace rlx

#endif // RLX_BUILDER_COMPOSE_FORMULAS_H
