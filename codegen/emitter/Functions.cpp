#include "codegen/emitter/Functions.h"
#include "codegen/emitter/Approximations.h"
#include "codegen/emitter/Conversions.h"
#include "ir/Fail.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

namespace rlx {

namespace arith = mlir::arith;
namespace math = mlir::math;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// From a remainder with the dividend's sign to one with the divisor's.
Val withSignOf(Val divisor, Val remainder) {
  return choose(choose(divisor < 0, 0 < remainder, remainder < 0),
                remainder + divisor, remainder);
}

/// Long division, in which each step is exact. Vulkan's own remainder is not.
Val remainderByHalving(Val a, Val b) {
  Emitter &e = *a.emitter;
  Val size = unary<math::AbsFOp>(a), divisor = unary<math::AbsFOp>(b);
  Val isDefined = (size < infinity) & (0 < divisor);
  Val left = choose(isDefined, size, a.like(0));
  Vals doubled{choose(isDefined, divisor, a.like(1)), e.index(0)};
  e.repeat(doubled, [&] {
    Val twice = doubled[0] * 2, fits = twice <= left;
    doubled = {choose(fits, twice, doubled[0]), doubled[1] + 1};
    return fits;
  });
  Vals state{left, doubled[0]};
  e.loop(0, e.bind(doubled[1]), state, [&](const Dim &) {
    state = {choose(state[1] <= state[0], state[0] - state[1], state[0]),
             state[1] * 0.5};
  });
  return choose(isDefined, e.combine<math::CopySignOp>(state[0], a),
                a.like(NAN));
}

Val truncate(Val x) {
  return x.emitter->isShader()
             ? choose(x < 0, unary<math::CeilOp>(x), unary<math::FloorOp>(x))
             : unary<math::TruncOp>(x);
}

/// libm takes one lane at a time, and a step for each bit of the quotient.
Val fmod(Val a, Val b) {
  if (a.emitter->isShader())
    return remainderByHalving(a, b);
  if (!a.elementType().isF32() || !(a.isVector() || b.isVector()))
    return floatRemainder(a, b);
  Emitter &e = *a.emitter;
  Val wideA = convert(a, DType::F32, DType::F64);
  Val wideB = convert(b, DType::F32, DType::F64);
  Val times = unary<math::TruncOp>(wideA / wideB);
  // With fewer bits than this, the quotient and its product are exact in f64.
  Val isExact = (unary<math::AbsFOp>(times) < 0x1p28) &
                (unary<math::AbsFOp>(b) < infinity);
  Vals result{e.combine<math::CopySignOp>(
      convert(wideA - times * wideB, DType::F64, DType::F32), a)};
  // Unused lanes mostly hold zeros.
  Val isNan = equal(b, b.like(0));
  result[0] = choose(isNan, a.like(NAN), result[0]);
  e.when(e.any((isExact | isNan) ^ true), result,
         [&] { result[0] = floatRemainder(a, b); });
  return result[0];
}

/// Replaces `a` by `b` where `better`, or where `b` is NaN.
Val extreme(Val better, Val a, Val b) {
  Val result = choose(better, b, a);
  llvm::APFloat known(0.0);
  if (mlir::matchPattern(b.value, mlir::m_ConstantFloat(&known)) &&
      !known.isNaN())
    return result;
  Emitter &e = *a.emitter;
  return choose(e.combine<arith::CmpFOp>(b, b, arith::CmpFPredicate::UNO), b,
                result);
}

Val computeOnFloats(Function function, Val a, Val b) {
  Emitter &e = *a.emitter;
  using enum Function;
  switch (function) {
    // clang-format off
  case Abs:     return unary<math::AbsFOp>(a);
  case Neg:     return unary<arith::NegFOp>(a);
  case Sign:    return choose(0 < a, a.like(1), choose(a < 0, a.like(-1), a + 0));
  case Recip:   return 1 / a;
  case Sqrt:    return unary<math::SqrtOp>(a);
  case Exp:     return exp(a);
  case Log:     return log(a);
  case Log1p:   return log1p(a);
  case Erf:     return unary<math::ErfOp>(a);
  case Sigmoid: return sigmoid(a);
  case Gelu:    return gelu(a);
  case Sin:     return sin(a);
  case Cos:     return cos(a);
  case Tan:     return tan(a);
  case Sinh:    return sinh(a);
  case Cosh:    return cosh(a);
  case Tanh:    return tanh(a);
  case ArcSin:  return arcSin(a);
  case ArcCos:  return arcCos(a);
  case ArcTan:  return arcTan(a);
  case ArcSinh: return arcSinh(a);
  case ArcCosh: return arcCosh(a);
  case ArcTanh: return arcTanh(a);
  case Round:   return roundToEven(a);
  case Floor:   return unary<math::FloorOp>(a);
  case Ceil:    return unary<math::CeilOp>(a);
  case Trunc:   return truncate(a);
  case IsNan:   return equal(a, a) ^ true;
  case IsInf:   return equal(unary<math::AbsFOp>(a), a.like(infinity));
  case Div:     return a / b;
  case Fmod:    return fmod(a, b);
  case Rem:     return e.combine<math::CopySignOp>(
                    withSignOf(b, fmod(a, b)), b);
  case Pow:     return pow(a, b);
  case Maximum: return extreme(a < b, a, b);
  case Minimum: return extreme(b < a, a, b);
  case Lower:   return a < b;
  case LowerEqual: return a <= b;
  // clang-format on
  default:
    internalError("a function is not defined on floats");
  }
}

/// `b` is neither 0 nor -1. No CPU divides vectors of integers, but those of up
/// to 32 bits are exact in f64.
Val signedQuotient(Val a, Val b) {
  Emitter &e = *a.emitter;
  if (!(a.isVector() || b.isVector()))
    return a / b;
  mlir::Type type = a.elementType(), word = e.builder.getI32Type();
  unsigned bits = type.getIntOrFloatBitWidth();
  if (bits <= 32) {
    auto real = [&](Val x) {
      return e.make<arith::SIToFPOp>(e.shapedLike(x, e.builder.getF64Type()),
                                     x.value);
    };
    Val quotient = real(a) / real(b);
    return e.make<arith::FPToSIOp>(e.shapedLike(quotient, type),
                                   quotient.value);
  }
  auto low = [&](Val x) {
    return e.make<arith::TruncIOp>(e.shapedLike(x, word), x.value);
  };
  auto isLong = [](Val x) {
    return belowUnsigned(x.like(UINT32_MAX), x - INT32_MIN);
  };
  Val quotient = signedQuotient(low(a), low(b));
  Vals result{
      e.make<arith::ExtSIOp>(e.shapedLike(quotient, type), quotient.value)};
  e.when(e.any(isLong(a) | isLong(b)), result, [&] { result[0] = a / b; });
  return result[0];
}

/// Divisors that would trap become 1, and the result is put right afterwards.
Val divide(Val a, Val b, bool isSigned) {
  Val zero = a.like(0), one = a.like(1), byZero = equal(b, zero);
  if (!isSigned)
    return choose(
        byZero, zero,
        a.emitter->combine<arith::DivUIOp>(a, choose(byZero, one, b)));
  Val special = byZero | equal(b, a.like(-1));
  return choose(special, a * b, signedQuotient(a, choose(special, one, b)));
}

Val power(Val base, Val exponent, bool isSigned) {
  Emitter &e = *base.emitter;
  Val one = base.like(1);
  Vals state{e.splat(one), e.splat(base), e.splat(exponent)};
  e.loop(0, base.elementType().getIntOrFloatBitWidth(), state, [&](auto &) {
    auto [result, square, bits] = std::tuple(state[0], state[1], state[2]);
    state = {choose(equal(bits & 1, one), result * square, result),
             square * square, bits >> 1};
  });
  if (!isSigned)
    return state[0];
  Val unit = equal(base, one) | equal(base, base.like(-1));
  return choose(unit | (0 <= exponent), state[0], base.like(0));
}

Val computeOnIntegers(Function function, bool isSigned, Val a, Val b) {
  Emitter &e = *a.emitter;
  auto below = [&](Val x, Val y) {
    return isSigned ? x < y : belowUnsigned(x, y);
  };
  auto remainder = [&] {
    return choose(equal(b, b.like(0)), b, a - divide(a, b, isSigned) * b);
  };
  unsigned bits = a.elementType().getIntOrFloatBitWidth();
  auto shifted = [&](Val result, Val pastTheEnd) {
    return choose(belowUnsigned(b, b.like(bits)), result, pastTheEnd);
  };
  Val zero = a.like(0);
  using enum Function;
  switch (function) {
    // clang-format off
  case Abs:       return choose(below(a, zero), 0 - a, a);
  case Neg:       return 0 - a;
  case Not:       return a ^ -1;
  case Div:       return divide(a, b, isSigned);
  case Fmod:      return remainder();
  case Rem:       return isSigned ? withSignOf(b, remainder()) : remainder();
  case Pow:       return power(a, b, isSigned);
  case Maximum:   return choose(below(a, b), b, a);
  case Minimum:   return choose(below(b, a), b, a);
  case Lower:     return below(a, b);
  case LowerEqual: return below(b, a) ^ true;
  case And:       return a & b;
  case Or:        return a | b;
  case Xor:       return a ^ b;
  case LeftShift: return shifted(a << b, zero);
  // clang-format on
  case RightShift:
    return isSigned ? shifted(a >> b, a >> (bits - 1))
                    : shifted(e.combine<arith::ShRUIOp>(a, b), zero);
  case Sign:
    return choose(below(zero, a), a.like(1),
                  choose(below(a, zero), a.like(-1), zero));
  default:
    internalError("a function is not defined on integers");
  }
}

} // namespace

Val compute(Function function, DType dtype, llvm::ArrayRef<Val> arguments) {
  Val a = arguments.front(), b = arguments.back();
  using enum Function;
  switch (function) {
    // clang-format off
  case Add:          return a + b;
  case Sub:          return a - b;
  case Mul:          return a * b;
  case Equal:        return equal(a, b);
  case Greater:      return compute(Lower, dtype, {b, a});
  case GreaterEqual: return compute(LowerEqual, dtype, {b, a});
  case MaskWhere:    return choose(arguments[1], b, a);
  // clang-format on
  default:
    return isFloat(dtype)
               ? computeOnFloats(function, a, b)
               : computeOnIntegers(function, kindOf(dtype) == ScalarKind::Int,
                                   a, b);
  }
}

Function foldOf(ReduceKind kind) {
  return kind == ReduceKind::Max    ? Function::Maximum
         : kind == ReduceKind::Min  ? Function::Minimum
         : kind == ReduceKind::Prod ? Function::Mul
                                    : Function::Add;
}

Scalar identityOf(ReduceKind kind, DType dtype) {
  bool isMax = kind == ReduceKind::Max;
  Scalar value = kind == ReduceKind::Prod ? 1 : 0;
  if (isMax || kind == ReduceKind::Min) {
    unsigned bits = bitWidth(dtype);
    if (isFloat(dtype))
      value = isMax ? -infinity : infinity;
    else if (kindOf(dtype) == ScalarKind::Int)
      value = isMax ? llvm::minIntN(bits) : llvm::maxIntN(bits);
    else if (!isMax)
      value = llvm::maxUIntN(bits);
  }
  return value;
}

Val identityOf(Emitter &e, ReduceKind kind, DType dtype) {
  return e.splat(literal(e, identityOf(kind, dtype), widened(dtype)));
}

} // namespace rlx
