// Arithmetic on wide values, where it differs from C++'s.

#ifndef RLX_DIALECT_EVALUATOR_ARITHMETIC_H
#define RLX_DIALECT_EVALUATOR_ARITHMETIC_H

#include "dialect/evaluator/Array.h"
#include "rlx/OpKinds.h"

#include <cmath>

namespace rlx::evaluator {

/// Signed integers are added and multiplied as unsigned ones, which wrap.
template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <typename T>
T add(T a, T b) {
  return static_cast<T>(Wrapping<T>(a) + Wrapping<T>(b));
}

template <typename T>
T multiply(T a, T b) {
  return static_cast<T>(Wrapping<T>(a) * Wrapping<T>(b));
}

template <typename T>
T negate(T a) {
  return static_cast<T>(-Wrapping<T>(a));
}

template <typename T>
T divide(T a, T b) {
  if (std::is_integral_v<T> && b == 0)
    return 0;
  if (std::is_same_v<T, int64_t> && b == T(-1))
    return negate(a);
  return a / b;
}

template <typename T>
T maximum(T a, T b) {
  return a < b || std::isnan(b) ? b : a;
}

template <typename T>
T minimum(T a, T b) {
  return a > b || std::isnan(b) ? b : a;
}

template <typename T>
T lowest(DType dtype) {
  if constexpr (std::is_floating_point_v<T>)
    return -INFINITY;
  else
    return std::is_signed_v<T> ? llvm::minIntN(bitWidth(dtype)) : 0;
}

template <typename T>
T highest(DType dtype) {
  if constexpr (std::is_floating_point_v<T>)
    return INFINITY;
  else
    return llvm::maxUIntN(bitWidth(dtype) - std::is_signed_v<T>);
}

/// What a reduction starts from.
template <typename T>
T identity(ReduceKind kind, DType dtype) {
  return kind == ReduceKind::Max   ? lowest<T>(dtype)
         : kind == ReduceKind::Min ? highest<T>(dtype)
                                   : T(kind == ReduceKind::Prod);
}

/// One step of a reduction.
template <typename T>
T fold(ReduceKind kind, T total, T next) {
  return kind == ReduceKind::Max    ? maximum(total, next)
         : kind == ReduceKind::Min  ? minimum(total, next)
         : kind == ReduceKind::Prod ? multiply(total, next)
                                    : add(total, next);
}

/// An integer sum wraps to `dtype` before it is divided.
template <typename T>
T mean(T sum, int64_t count, DType dtype) {
  if constexpr (std::is_integral_v<T>)
    sum = widen<T>(wrap(sum, dtype));
  return divide(sum, static_cast<T>(count));
}

/// The sum of the products of two vectors' elements.
template <typename T>
T dot(const Array &a, const Array &b) {
  T sum = 0;
  for (int64_t i = 0; i < a.size(0); ++i)
    sum = add(sum, multiply(a.get<T>(i), b.get<T>(i)));
  return sum;
}

} // namespace rlx::evaluator

#endif // RLX_DIALECT_EVALUATOR_ARITHMETIC_H
