#include "test/codegen/Property.h"

#include <cfloat>
#include <numbers>

namespace rlx::test {
namespace {

using enum DType;
using enum Function;

/// The seed picks the type. The last four are only moved and cast.
constexpr std::array types = {F32, F64, F16, BF16, I64, I32, I16, I8, U64,
                              U32, U16, U8,  Bool, I4,  U4,  I2,  U2};
constexpr int floatTypes = 4, numberTypes = 12;

Scalar extremeFloat(Property &p) {
  double magnitude = p.oneOf<double>({0,
                                      0.5,
                                      1,
                                      1.5,
                                      2,
                                      2.5,
                                      3,
                                      1e-4,
                                      1e-20,
                                      0.9999,
                                      20,
                                      88.5,
                                      89,
                                      104,
                                      127.5,
                                      255.5,
                                      710,
                                      65504,
                                      65520,
                                      0x1p23 + 1,
                                      0x1p31,
                                      0x1p32,
                                      0x1p63,
                                      0x1p64,
                                      1e30,
                                      FLT_MIN,
                                      FLT_TRUE_MIN,
                                      FLT_MAX,
                                      DBL_TRUE_MIN,
                                      DBL_MAX,
                                      INFINITY,
                                      NAN});
  if (p.oneIn(2))
    magnitude = std::ldexp(p.between(1, 1 << 24), int(p.between(-28, -19)));
  return p.oneIn(2) ? magnitude : -magnitude;
}

Scalar extremeInteger(Property &p, DType dtype) {
  int64_t width = bitWidth(dtype), unused = 64 - width;
  uint64_t top = uint64_t{1} << (width - 1);
  uint64_t bits =
      p.oneOf<uint64_t>(
          {0, 1, -uint64_t{1}, top, top - 1, uint64_t(width),
           uint64_t(p.between(-9, 70)), uint64_t(p.between(-9, 9)),
           uint64_t(p.between(0, INT64_MAX - 1)) >> p.between(0, 40)})
      << unused;
  if (kindOf(dtype) == ScalarKind::Int)
    return static_cast<int64_t>(bits) >> unused;
  return bits >> unused;
}

Scalar extreme(Property &p, DType dtype) {
  return isFloat(dtype) ? extremeFloat(p) : extremeInteger(p, dtype);
}

Value extremes(Property &p, DType dtype) {
  return p.input({dtype, {1001}},
                 [&p](DType type) { return extreme(p, type); });
}

/// Relative error, down to the smallest normal number.
Tolerance closely(DType dtype) {
  return {roundingOf(dtype), dtype == F64   ? DBL_MIN
                             : dtype == F16 ? 1e-7
                                            : FLT_MIN};
}

RLX_PROPERTY(ExactFunctions, numberTypes + 1) {
  DType dtype = types[GetParam()];
  Value a = extremes(*this, dtype), b = extremes(*this, dtype);
  auto unary = [&](std::initializer_list<Function> functions) {
    for (Function function : functions)
      expect(apply(function, a), {});
  };
  auto binary = [&](std::initializer_list<Function> functions) {
    for (Function function : functions) {
      expect(apply(function, a, b), {});
      if (oneIn(3))
        expect(apply(function, a, extreme(*this, dtype)), {});
    }
  };
  binary({Equal});
  expect(where(input({Bool, a.shape()}), a, b), {});
  if (dtype != Bool) {
    unary({Abs, Neg, Sign});
    binary({Add, Sub, Mul, Div, Rem, Fmod, Maximum, Minimum, Greater,
            GreaterEqual, Lower, LowerEqual});
  }
  if (isFloat(dtype)) {
    unary({Recip, Sqrt, Round, Floor, Ceil, Trunc, IsNan, IsInf});
  } else {
    unary({Not});
    binary({And, Or, Xor});
  }
  if (isInteger(dtype))
    binary({Pow, LeftShift, RightShift});
}

RLX_PROPERTY(ApproximateFunctions, 2 * floatTypes) {
  DType dtype = types[GetParam() / 2];
  Value x = extremes(*this, dtype);
  for (Function function :
       {Exp, Log, Log1p, Erf, Sigmoid, Sinh, Cosh, Tanh, Tan, ArcSin, ArcCos,
        ArcTan, ArcSinh, ArcCosh, ArcTanh})
    expect(apply(function, x), closely(dtype));
  // Beside their zeros, and in GELU's tail, only the absolute error is small.
  for (Function function : {Sin, Cos, Gelu})
    expect(apply(function, x), {roundingOf(dtype), roundingOf(dtype) / 10});
  expect(apply(Pow, x, extremes(*this, dtype)), closely(dtype));
  expect(apply(Pow, x, oneOf({0.5, 2.0, -1.0, 0.0})), closely(dtype));
}

// Beside a multiple of pi / 2, a rounded reduction would leave no digit right.
RLX_PROPERTY(WithinAFewRoundings, 4) {
  Value x = input({F32, {4001}}, [&](DType) -> Scalar {
    double size = oneIn(4)
                      ? double(between(1, 1 << 20)) * std::numbers::pi / 2
                      : std::ldexp(between(1, 1 << 24), int(between(-60, 103)));
    return oneIn(2) ? size : -size;
  });
  for (Function function : {Log, Log1p, Sin, Cos, ArcTan})
    expect(apply(function, x), {4 * FLT_EPSILON, FLT_MIN});
  Value zeros = input({F32, {20}}, [&](DType) { return oneOf({0.0, -0.0}); });
  for (Function function : {Log, Log1p, Sin, Cos, ArcTan})
    expect(apply(function, zeros), {});
}

// Whole vectors of moderate numbers, which do not go to libm or to a divider.
RLX_PROPERTY(Moderate, 4) {
  auto real = [&](DType dtype, int mostBits) {
    return input({dtype, {2001}}, [=, this](DType) -> Scalar {
      if (oneIn(8))
        return double(between(-64, 64)) * std::numbers::pi / 2;
      return std::ldexp(between(-(1LL << 52), 1LL << 52),
                        int(between(-60, mostBits - 52)));
    });
  };
  Value wide = real(F64, oneOf({9, 20}));
  for (Function function : {Exp, Log, Log1p, Sin, Cos, Tanh})
    expect(apply(function, wide), {4 * DBL_EPSILON, DBL_MIN});
  Value angles = input({F32, {4001}}, [&](DType) {
    return double(between(-6000, 6000)) *
           (oneIn(2) ? std::numbers::pi / 2 : 0.01);
  });
  for (Function function : {Sin, Cos})
    expect(apply(function, angles), {4 * FLT_EPSILON, FLT_MIN});
  Value a = real(F32, 7), b = real(F32, 4);
  expect(apply(Pow, a, b), {2 * FLT_EPSILON, FLT_MIN});
  expect(apply(Pow, apply(Round, b), 3.0), {});
  expect(apply(Fmod, a, b), {});
  auto whole = [&](int64_t most) {
    return input({I64, {2001}},
                 [=, this](DType) { return between(-most, most); });
  };
  expect(apply(Div, whole(INT32_MAX), whole(oneOf({9, 99999}))));
}

RLX_PROPERTY(Casts, int(types.size())) {
  Value x = extremes(*this, types[GetParam()]);
  for (DType dtype : types)
    expect(cast(x, dtype), {});
}

RLX_PROPERTY(Broadcast, 16) {
  DType dtype = numberType();
  Shape shape(between(0, 4));
  for (Dim &dim : shape)
    dim = size(edge(&dim == &shape.back() ? 65 : 7));
  auto operand = [&] {
    Shape own = shape;
    for (Dim &dim : own)
      dim = oneIn(3) ? 1 : dim;
    return weights({dtype, own});
  };
  Value a = operand(), b = operand(), c = operand();
  expect(where(a < b, a * c, b - c));
}

} // namespace
} // namespace rlx::test
