// The f32 functions that are short formulas in those of Approximations.cpp.

#include "codegen/emitter/Approximations.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

namespace rlx {

namespace math = mlir::math;

namespace {

/// From here on, an f32 loses 1 beside its own square.
constexpr double large = 0x1p12;

Val sizeOf(Val x) { return unary<math::AbsFOp>(x); }
Val root(Val x) { return unary<math::SqrtOp>(x); }
Val withSign(Val size, Val x) {
  return x.emitter->combine<math::CopySignOp>(size, x);
}

/// Half of e^|x| and of e^-|x|. The first is finite wherever it can be.
std::pair<Val, Val> halfExps(Val x) {
  Val factor = exp(sizeOf(x) * 0.5), half = factor * 0.5 * factor;
  return {half, 0.25 / half};
}

/// log1p(`usual`), or log(2 * `size`) where that is large.
Val logOfSum(Val usual, Val size) {
  Val isLarge = large < size;
  return log1p(choose(isLarge, size - 1, usual)) +
         choose(isLarge, size.like(std::numbers::ln2), size.like(0));
}

} // namespace

Val tan(Val x) {
  return x.elementType().isF32() ? sin(x) / cos(x) : unary<math::TanOp>(x);
}

Val arcSin(Val x) {
  return x.elementType().isF32() ? arcTan(x / root((1 - x) * (1 + x)))
                                 : unary<math::AsinOp>(x);
}

Val arcCos(Val x) {
  return x.elementType().isF32() ? 2 * arcTan(root((1 - x) / (1 + x)))
                                 : unary<math::AcosOp>(x);
}

Val sinh(Val x) {
  if (!x.elementType().isF32())
    return unary<math::SinhOp>(x);
  auto [rising, falling] = halfExps(x);
  // Near zero those two cancel, and Taylor's series is short.
  Val series = x * polynomial(x * x, {1, 1 / 6.0, 1 / 120.0, 1 / 5040.0,
                                      1 / 362880.0, 1 / 39916800.0});
  return choose(sizeOf(x) < 1, series, withSign(rising - falling, x));
}

Val cosh(Val x) {
  if (!x.elementType().isF32())
    return unary<math::CoshOp>(x);
  auto [rising, falling] = halfExps(x);
  return rising + falling;
}

Val arcSinh(Val x) {
  if (!x.elementType().isF32())
    return unary<math::AsinhOp>(x);
  Val size = sizeOf(x);
  return withSign(logOfSum(size + x * x / (1 + root(1 + x * x)), size), x);
}

Val arcCosh(Val x) {
  if (!x.elementType().isF32())
    return unary<math::AcoshOp>(x);
  Val above = x - 1;
  return choose(x < 1, x.like(NAN), logOfSum(above + root(above * (x + 1)), x));
}

Val arcTanh(Val x) {
  if (!x.elementType().isF32())
    return unary<math::AtanhOp>(x);
  Val size = sizeOf(x);
  return withSign(0.5 * log1p(2 * size / (1 - size)), x);
}

} // namespace rlx
