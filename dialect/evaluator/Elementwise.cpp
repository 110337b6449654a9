#include "dialect/evaluator/Arithmetic.h"
#include "dialect/evaluator/Families.h"
#include "ir/Fail.h"

#include <numbers>

namespace rlx::evaluator {
namespace {

using enum Function;

[[noreturn]] void undefined(Function function) {
  internalError("elementwise function {0} got a type that it does not accept",
                static_cast<int>(function));
}

/// The functions that are particular to floats. Unary ones ignore `b`.
double applyToFloats(Function function, double a, double b) {
  // clang-format off
  switch (function) {
  case Abs:     return std::fabs(a);
  case Recip:   return 1 / a;
  case Sqrt:    return std::sqrt(a);
  case Exp:     return std::exp(a);
  case Log:     return std::log(a);
  case Log1p:   return std::log1p(a);
  case Erf:     return std::erf(a);
  case Sigmoid: return 1 / (1 + std::exp(-a));
  case Gelu:    return a / 2 * std::erfc(-a / std::numbers::sqrt2);
  case Sin:     return std::sin(a);
  case Cos:     return std::cos(a);
  case Tan:     return std::tan(a);
  case Sinh:    return std::sinh(a);
  case Cosh:    return std::cosh(a);
  case Tanh:    return std::tanh(a);
  case ArcSin:  return std::asin(a);
  case ArcCos:  return std::acos(a);
  case ArcTan:  return std::atan(a);
  case ArcSinh: return std::asinh(a);
  case ArcCosh: return std::acosh(a);
  case ArcTanh: return std::atanh(a);
  case Round:   return std::nearbyint(a);
  case Floor:   return std::floor(a);
  case Ceil:    return std::ceil(a);
  case Trunc:   return std::trunc(a);
  case IsNan:   return std::isnan(a);
  case IsInf:   return std::isinf(a);
  case Pow:     return std::pow(a, b);
  case Fmod:    return std::fmod(a, b);
  // clang-format on
  case Rem: {
    double rest = std::fmod(a, b);
    if (rest == 0)
      return std::copysign(0, b);
    return (rest < 0) == (b < 0) ? rest : rest + b;
  }
  default:
    undefined(function);
  }
}

template <typename T>
T integerPower(T base, T exponent) {
  if (std::cmp_less(exponent, 0) && base != 1 && base != T(-1))
    return 0;
  // For 1 and -1 only the exponent's lowest bit matters.
  T power = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
    if (bits & 1)
      power = multiply(power, base);
    base = multiply(base, base);
  }
  return power;
}

/// The functions that are particular to integers of `width` bits.
template <typename T>
T applyToIntegers(Function function, T a, T b, unsigned width) {
  bool aIsNegative = std::cmp_less(a, 0), bIsNegative = std::cmp_less(b, 0);
  bool shiftsAllOut = static_cast<uint64_t>(b) >= width;
  auto rest = [&] { return b == 0 || (bIsNegative && b == T(-1)) ? 0 : a % b; };
  // clang-format off
  switch (function) {
  case Abs:        return aIsNegative ? negate(a) : a;
  case Not:        return ~a;
  case And:        return a & b;
  case Or:         return a | b;
  case Xor:        return a ^ b;
  case LeftShift:  return shiftsAllOut ? 0 : a << b;
  case RightShift: return shiftsAllOut ? -T(aIsNegative) : a >> b;
  case Pow:        return integerPower(a, b);
  case Fmod:       return rest();
  case Rem:        return rest() + (rest() && aIsNegative != bIsNegative ? b : 0);
  default:         undefined(function);
  }
  // clang-format on
}

/// A truth value comes back as 0 or 1.
template <typename T>
T apply(Function function, T a, T b, unsigned width) {
  // clang-format off
  switch (function) {
  case Neg:          return negate(a);
  case Sign:         return std::isnan(a) ? a : a > 0 ? 1 : a == 0 ? 0 : T(-1);
  case Add:          return add(a, b);
  case Sub:          return add(a, negate(b));
  case Mul:          return multiply(a, b);
  case Div:          return divide(a, b);
  case Maximum:      return maximum(a, b);
  case Minimum:      return minimum(a, b);
  case Equal:        return a == b;
  case Greater:      return a > b;
  case GreaterEqual: return a >= b;
  case Lower:        return a < b;
  case LowerEqual:   return a <= b;
  // clang-format on
  default:
    if constexpr (std::is_floating_point_v<T>)
      return applyToFloats(function, a, b);
    else
      return applyToIntegers(function, a, b, width);
  }
}

template <typename To, typename From>
To convert(From value, DType dtype) {
  if (dtype == DType::Bool)
    return value != 0;
  if constexpr (std::is_integral_v<From> && std::is_floating_point_v<To>)
    return widen<To>(Scalar(value).to(dtype));
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (std::isnan(value))
      return 0;
    if (value <= static_cast<double>(lowest<To>(dtype)))
      return lowest<To>(dtype);
    if (value >= static_cast<double>(highest<To>(dtype)))
      return highest<To>(dtype);
  }
  return static_cast<To>(value);
}

void cast(const Array &input, Array &result) {
  withWideType(input.dtype(), [&]<typename From>(From) {
    withWideType(result.dtype(), [&]<typename To>(To) {
      forEachIndex(result.shape(), [&](Index index) {
        result.set(index, convert<To>(input.get<From>(index), result.dtype()));
      });
    });
  });
}

void maskWhere(const Array &tensor, const Array &mask, const Array &value,
               Array &result) {
  forEachIndex(result.shape(), [&](Index index) {
    result.copy(index, mask.get<uint64_t>(index) ? value : tensor, index);
  });
}

/// An element of an operand of rlx.quantize or rlx.dequantize, as a T.
template <typename T>
T numberAt(const Array &operand, Index index) {
  return isFloat(operand.dtype()) ? T(operand.get<double>(index))
                                  : T(operand.get<int64_t>(index));
}

} // namespace

template <>
void compute(QuantizeOp, Operands operands, Array &result) {
  withWideType(result.dtype(), [&]<typename To>(To) {
    forEachIndex(result.shape(), [&](Index index) {
      auto at = [&](size_t i) { return numberAt<float>(operands[i], index); };
      double steps = std::nearbyint(at(0) / at(1)) + at(2);
      result.set(index, convert<To>(steps, result.dtype()));
    });
  });
}

template <>
void compute(DequantizeOp, Operands operands, Array &result) {
  auto computeIn = [&]<typename T>(T) {
    forEachIndex(result.shape(), [&](Index index) {
      auto at = [&](size_t i) { return numberAt<T>(operands[i], index); };
      result.set(index, (at(0) - at(2)) * at(1));
    });
  };
  isFloat(result.dtype()) ? computeIn(float{}) : computeIn(int64_t{});
}

template <>
void compute(ElementwiseOp op, Operands operands, Array &result) {
  Function function = op.getFunction();
  if (function == Cast)
    return cast(operands[0], result);
  if (function == Bitcast)
    return result.assign(operands[0]);
  if (function == MaskWhere)
    return maskWhere(operands[0], operands[1], operands[2], result);

  DType dtype = operands[0].dtype();
  unsigned width = bitWidth(dtype);
  Scalar literal = op.getLiteral().value_or(0).to(dtype);
  withWideType(dtype, [&]<typename T>(T) {
    forEachIndex(result.shape(), [&](Index index) {
      T a = operands[0].get<T>(index);
      T b = operands.size() > 1 ? operands[1].get<T>(index) : widen<T>(literal);
      T value = apply(function, a, b, width);
      if (result.dtype() == dtype)
        result.set(index, value);
      else
        result.set(index, value != 0);
    });
  });
}

} // namespace rlx::evaluator
