// The polynomials for f32 are minimax fits, with errors below 1e-7. Those for
// f64 are Taylor series.

#include "codegen/emitter/Approximations.h"
#include "codegen/emitter/Conversions.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cfloat>
#include <numbers>

namespace rlx {

namespace math = mlir::math;

namespace {

// These two pass NaN on, and are one instruction each on x86.
Val atLeast(Val x, Val low) { return choose(x < low, low, x); }
Val atMost(Val x, Val high) { return choose(high < x, high, x); }

/// Adding this to an f32 rounds it to an integer, and leaves that integer plus
/// the exponent's bias in the low bits.
constexpr double rounder = 0x1.8p23 + 127;

/// 2^n from n + rounder. -127 gives 0, and 128 gives infinity.
Val powerOfTwo(Val rounded) {
  return bitcast(bitcast(rounded, rounded.emitter->builder.getI32Type()) << 23,
                 rounded.elementType());
}

/// 2^x for x from -0.5 to 0.5.
Val powerOfTwoNearZero(Val x) {
  return polynomial(x, {1, 0.6931469776, 0.2402224202, 0.0555073375,
                        0.0096715167, 0.0013264739});
}

/// Writes e^(sign * x) as a factor near 1 times 2^n, after clamping x. Gives
/// the factor, and n + rounder.
std::pair<Val, Val> splitExp(Val x, double sign, double low, double high) {
  x = atMost(atLeast(x, x.like(low)), x.like(high));
  Val scale = x.like(sign * std::numbers::log2e);
  Val rounded = multiplyAdd(x, scale, x.like(rounder));
  return {powerOfTwoNearZero(multiplyAdd(x, scale, rounder - rounded)),
          rounded};
}

/// An angle from -pi/2 to pi/2 with the sine of x + 2 pi * `turns`. Even for
/// the largest x, it is exact to about 2^-52 of a turn.
Val reduceAnyAngle(Val x, double turns) {
  // 1 / (2 pi) in parts whose products with an f32 are exact in f64.
  constexpr double parts[] = {0x1.45f306dp-3, 0x1.9391054p-32, 0x1.4fe13abp-61,
                              0x1.d1f534dp-90, 0x1.b81b6c5p-119};
  constexpr double remainder = 0x1.5993c439041fep-150;
  auto fraction = [](Val y) { return y - roundToEven(y); };
  Val wide = convert(x, DType::F32, DType::F64);
  Val turn = multiplyAdd(wide, wide.like(remainder), wide.like(turns));
  for (double part : parts)
    turn = turn + fraction(wide * part);
  turn = fraction(turn);
  // The sine is symmetric about its peaks.
  turn = atLeast(atMost(turn, 0.5 - turn), -0.5 - turn);
  return convert(turn * (2 * std::numbers::pi), DType::F64, DType::F32);
}

/// The same in f32, for an x whose count of quarter turns fits 13 bits.
Val reduceSmallAngle(Val x, double turns) {
  // pi in parts, of which all but the last have 11 bits.
  constexpr double parts[] = {0x1.92p1, 0x1.fb4p-11, 0x1.444p-23,
                              0x1.68c234c4c6629p-38};
  constexpr double wholeRounder = 0x1.8p23;
  Val halves = turns == 0 ? multiplyAdd(x, x.like(std::numbers::inv_pi),
                                        x.like(wholeRounder))
                          : x * std::numbers::inv_pi + 2 * turns + wholeRounder;
  Val n = halves - wholeRounder;
  if (turns != 0)
    n = n - 2 * turns;
  for (double part : parts)
    x = multiplyAdd(n, x.like(-part), x);
  // Each half turn changes the sign.
  mlir::Type bits = x.emitter->builder.getI32Type();
  return bitcast(bitcast(x, bits) ^ (bitcast(halves, bits) << 31),
                 x.elementType());
}

/// sin(x + 2 pi * `turns`)
Val shiftedSine(Val x, double turns) {
  constexpr double largestSmall = 8192;
  Emitter &e = *x.emitter;
  Val isLarge = largestSmall < unary<math::AbsFOp>(x);
  Vals reduced{reduceSmallAngle(x, turns)};
  e.when(isLarge.isVector() ? e.any(isLarge) : isLarge, reduced, [&] {
    reduced[0] = choose(isLarge, reduceAnyAngle(x, turns), reduced[0]);
  });
  Val angle = reduced[0];
  Val square = angle * angle;
  Val sine = multiplyAdd(angle * square,
                         polynomial(square, {-0.1666665955, 8.333066246e-3,
                                             -1.98096029e-4, 2.605780629e-6}),
                         angle);
  return atLeast(atMost(sine, x.like(1)), x.like(-1));
}

/// What `rounder` is for an f64.
constexpr double wideRounder = 0x1.8p52 + 1023;
/// ln 2 in two parts, of which the first times any exponent is exact.
constexpr double wideLn2High = 0x1.62e42feep-1,
                 wideLn2Low = 0x1.a39ef35793c76p-33;

/// How many terms a series needs for all bits of an f64, or for an error of
/// 1e-10, which a power can still afford if it ends as an f32.
struct Terms {
  int ofExp, ofLog;
};
constexpr Terms forF64{13, 10}, forF32{8, 6};

Val widePowerOfTwo(Val rounded) {
  return bitcast(bitcast(rounded, rounded.emitter->builder.getI64Type()) << 52,
                 rounded.elementType());
}

/// Writes e^x as (1 + rest) * 2^n. Gives the rest, and n + wideRounder.
std::pair<Val, Val> splitWideExp(Val x, Terms terms) {
  Val rounded =
      multiplyAdd(x, x.like(std::numbers::log2e), x.like(wideRounder));
  Val n = rounded - wideRounder;
  Val near = multiplyAdd(n, x.like(-wideLn2Low),
                         multiplyAdd(n, x.like(-wideLn2High), x));
  llvm::SmallVector<double> series{1};
  for (int power = 2; power <= terms.ofExp; ++power)
    series.push_back(series.back() / power);
  return {near * polynomial(near, series), rounded};
}

Val wideExp(Val x, Terms terms) {
  auto [rest, rounded] =
      splitWideExp(atMost(atLeast(x, x.like(-746)), x.like(710)), terms);
  Val half =
      multiplyAdd(rounded - wideRounder, x.like(0.5), x.like(wideRounder));
  return (1 + rest) * widePowerOfTwo(half) *
         widePowerOfTwo(rounded - half + wideRounder);
}

/// `logarithm` where x is positive and finite.
Val withLogsEdges(Val x, Val logarithm) {
  return choose(0 < x, choose(x < INFINITY, logarithm, x),
                choose(equal(x, x.like(0)), x.like(-INFINITY), x.like(NAN)));
}

/// Of 2^-`shift` times a normal number.
Val wideLog(Val x, Val shift, Terms terms) {
  constexpr auto leastFactor = std::bit_cast<int64_t>(std::numbers::sqrt2 / 2);
  Val bits = bitcast(x, x.emitter->builder.getI64Type()) - leastFactor;
  // Only AVX-512 converts a vector of i64.
  Val n = bitcast((bits >> 52) + std::bit_cast<int64_t>(wideRounder),
                  x.elementType()) -
          (shift + wideRounder);
  Val rest =
      bitcast((bits & llvm::maxIntN(53)) + leastFactor, x.elementType()) - 1;
  // The log of 1 + rest is twice the inverse tanh of this.
  Val ratio = rest / (2 + rest), square = ratio * ratio;
  llvm::SmallVector<double> series;
  for (int term = 1; term <= terms.ofLog; ++term)
    series.push_back(2.0 / (2 * term + 1));
  Val ofFactor = rest - ratio * (rest - square * polynomial(square, series));
  return multiplyAdd(n, x.like(wideLn2High),
                     multiplyAdd(n, x.like(wideLn2Low), ofFactor));
}

/// sin(x + `quarters` * pi / 2), unless a lane is too large for the reduction.
template <typename LibmOp>
Val wideSine(Val x, int quarters) {
  Emitter &e = *x.emitter;
  if (!x.isVector())
    return unary<LibmOp>(x);
  // pi / 2 in parts. A product of the first three with 20 bits is exact.
  constexpr double parts[] = {0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                              0x1.b839a252049c1p-104};
  constexpr double wholeRounder = 0x1.8p52;
  Val rounded = x * (2 / std::numbers::pi) + wholeRounder;
  Val n = rounded - wholeRounder, near = x;
  for (double part : parts)
    near = near - n * part;
  llvm::SmallVector<double> ofSine{1}, ofCosine{1};
  for (int power = 2; power <= 16; power += 2) {
    ofCosine.push_back(-ofSine.back() / power);
    ofSine.push_back(ofCosine.back() / (power + 1));
  }
  Val quadrant = bitcast(rounded, e.builder.getI64Type()) + quarters;
  Val square = near * near;
  Val size = choose(0 < (quadrant & 1), polynomial(square, ofCosine),
                    near * polynomial(square, ofSine));
  Vals result{choose(0 < (quadrant & 2), 0 - size, size)};
  e.when(e.any(0x1p20 < unary<math::AbsFOp>(x)), result,
         [&] { result[0] = unary<LibmOp>(x); });
  return result[0];
}

} // namespace

Val polynomial(Val x, llvm::ArrayRef<double> coefficients) {
  Val sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = multiplyAdd(sum, x, x.like(coefficient));
  return sum;
}

Val exp(Val x) {
  if (!x.elementType().isF32())
    return wideExp(x, forF64);
  constexpr double ln2High = 0.693359375;
  x = atMost(atLeast(x, x.like(-104)), x.like(89));
  Val rounded = multiplyAdd(x, x.like(std::numbers::log2e), x.like(rounder));
  Val n = rounded - rounder;
  // ln 2 in two parts, of which the first times n is exact.
  Val rest = multiplyAdd(n, x.like(ln2High - std::numbers::ln2),
                         multiplyAdd(n, x.like(-ln2High), x));
  // Two halves of the power reach denormals and the largest floats.
  Val half = multiplyAdd(n, x.like(0.5), x.like(rounder));
  return powerOfTwoNearZero(rest * std::numbers::log2e) * powerOfTwo(half) *
         powerOfTwo(rounded - half + rounder);
}

Val quickExp(Val x) {
  if (!x.elementType().isF32())
    return exp(x);
  auto [factor, rounded] = splitExp(x, 1, -88, 89);
  return factor * powerOfTwo(rounded);
}

Val sigmoid(Val x) {
  if (!x.elementType().isF32())
    return 1 / (1 + exp(0 - x));
  auto [factor, rounded] = splitExp(x, -1, -89, 88);
  return 1 / multiplyAdd(factor, powerOfTwo(rounded), x.like(1));
}

Val gelu(Val x) {
  if (!x.elementType().isF32())
    return x * 0.5 * unary<math::ErfcOp>(x * (-1 / std::numbers::sqrt2));
  // The log2 of the normal distribution's tail beyond |x|. The fit holds up to
  // 6, and falls ever faster from there, to the exponent that gives zero.
  Val size = atMost(unary<math::AbsFOp>(x), x.like(10.836));
  // The even and the odd terms apart make a chain half as long.
  Val square = size * size;
  Val exponent =
      multiplyAdd(polynomial(square, {-1.1511078678, -5.2608656645e-2,
                                      -2.9489597087e-4, 2.3536560473e-5}),
                  size,
                  polynomial(square, {-1, -0.45917759174, 7.2497797971e-3,
                                      -1.1544563070e-4, -1.4443495236e-6}));
  Val rounded = exponent + rounder;
  Val tail =
      powerOfTwoNearZero(exponent - (rounded - rounder)) * powerOfTwo(rounded);
  return x * choose(x < 0, tail, 1 - tail);
}

Val log(Val x) {
  if (!x.elementType().isF32()) {
    Val isDenormal = x < DBL_MIN;
    return withLogsEdges(x, wideLog(choose(isDenormal, x * 0x1p52, x),
                                    choose(isDenormal, x.like(52), x.like(0)),
                                    forF64));
  }
  // x is 2^n times a factor between the roots of 1/2 and of 2.
  constexpr auto leastFactor =
      std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
  Val isDenormal = x < FLT_MIN;
  Val bits = bitcast(choose(isDenormal, x * 0x1p23, x),
                     x.emitter->builder.getI32Type()) -
             leastFactor;
  Val n = convert(bits >> 23, DType::I32, DType::F32);
  n = choose(isDenormal, n - 23, n);
  Val rest = bitcast((bits & 0x7fffff) + leastFactor, x.elementType()) - 1;
  Val ofFactor =
      multiplyAdd(rest * rest,
                  polynomial(rest, {-0.4999999161, 0.3333395022, -0.2500175525,
                                    0.1996207213, -0.1657050818, 0.1491797367,
                                    -0.1430752166, 0.08734842774}),
                  rest);
  return withLogsEdges(x, multiplyAdd(n, x.like(std::numbers::ln2), ofFactor));
}

Val log1p(Val x) {
  Val sum = 1 + x, rough = log(sum);
  // What the sum rounded away, times the slope there.
  Val corrected = rough + (x - (sum - 1)) / sum;
  return choose(equal(sum, x.like(1)), x,
                choose(equal(corrected, corrected), corrected, rough));
}

Val sin(Val x) {
  if (!x.elementType().isF32())
    return wideSine<math::SinOp>(x, 0);
  // The reduction loses the sign of a zero.
  return choose(equal(x, x.like(0)), x, shiftedSine(x, 0));
}

Val cos(Val x) {
  return x.elementType().isF32() ? shiftedSine(x, 0.25)
                                 : wideSine<math::CosOp>(x, 1);
}

Val arcTan(Val x) {
  if (!x.elementType().isF32())
    return unary<math::AtanOp>(x);
  Val size = unary<math::AbsFOp>(x), isSteep = 1 < size;
  Val slope = choose(isSteep, 1 / size, size), square = slope * slope;
  Val angle = multiplyAdd(
      slope * square,
      polynomial(square, {-0.3333315274, 0.1999377283, -0.1421105527,
                          0.1066600452, -0.07552214048, 0.0432118582,
                          -0.01636792649, 0.002920691872}),
      slope);
  return x.emitter->combine<math::CopySignOp>(
      choose(isSteep, std::numbers::pi / 2 - angle, angle), x);
}

Val tanh(Val x) {
  if (x.elementType().isF32())
    return unary<math::TanhOp>(x);
  // From 20 on, it rounds to 1.
  Val size = atMost(unary<math::AbsFOp>(x), x.like(20));
  auto [rest, rounded] = splitWideExp(2 * size, forF64);
  Val power = widePowerOfTwo(rounded);
  Val growth = multiplyAdd(rest, power, power - 1);
  return x.emitter->combine<math::CopySignOp>(growth / (growth + 2), x);
}

Val pow(Val x, Val y) {
  Emitter &e = *x.emitter;
  if (!x.elementType().isF32())
    return e.combine<math::PowFOp>(x, y);
  Val size = convert(unary<math::AbsFOp>(x), DType::F32, DType::F64);
  Val exponent = convert(y, DType::F32, DType::F64) *
                 withLogsEdges(size, wideLog(size, size.like(0), forF32));
  // Beyond this an f32 is zero or infinite, and within it no f64 is.
  exponent = atMost(atLeast(exponent, size.like(-110)), size.like(110));
  auto [rest, rounded] = splitWideExp(exponent, forF32);
  Val result =
      convert((1 + rest) * widePowerOfTwo(rounded), DType::F64, DType::F32);

  auto isWhole = [](Val z) { return equal(unary<math::FloorOp>(z), z); };
  Val isInteger = isWhole(y), isOdd = isInteger & (isWhole(y * 0.5) ^ true);
  Val isOne = equal(x, x.like(1)) | equal(y, y.like(0)) |
              (equal(x, x.like(-1)) & isInteger);
  result = choose(isOne, x.like(1), result);
  result = choose(isOdd, e.combine<math::CopySignOp>(result, x), result);
  return choose((x < 0) & (-INFINITY < x) & (isInteger ^ true), x.like(NAN),
                result);
}

} // namespace rlx
