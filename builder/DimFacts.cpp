#include "builder/DimFacts.h"

#include <algorithm>

using namespace rlx;

bool DimFacts::isNonNegative(const Dim &dim) const {
  return dim.isNonNegative() || (!dim.isConstant() && sizes.contains(dim));
}

Dim DimFacts::smaller(const Dim &a, const Dim &b) const {
  if (a.isConstant() && b.isConstant())
    return std::min(a.value(), b.value());
  if (isNonNegative(b - a))
    return a;
  return isNonNegative(a - b) ? b : min(a, b);
}

Dim DimFacts::larger(const Dim &a, const Dim &b) const {
  if (a.isConstant() && b.isConstant())
    return std::max(a.value(), b.value());
  if (isNonNegative(a - b))
    return a;
  return isNonNegative(b - a) ? b : max(a, b);
}

Dim DimFacts::isLess(const Dim &a, const Dim &b) const {
  if (isNonNegative(b) && isNonNegative(-1 - a))
    return 1;
  if (isNonNegative(a) && isNonNegative(-b))
    return 0;
  return smaller(larger(b - a, 0), 1);
}

/// Rounds toward zero, where a Dim's own division rounds down.
std::optional<Dim> DimFacts::quotient(const Dim &a, const Dim &b) const {
  if (b == 0 || !isNonNegative(b))
    return std::nullopt;
  return larger(a, 0) / b - larger(-a, 0) / b;
}

Dim DimFacts::keepSign(const Dim &result, std::span<const Dim> operands) {
  if (std::ranges::all_of(operands,
                          [&](const Dim &dim) { return isNonNegative(dim); }))
    addSize(result);
  return result;
}

std::optional<Dim> DimFacts::apply(Function function,
                                   std::span<const Dim> operands) {
  const Dim &a = operands.front(), &b = operands.back();
  using enum Function;
  switch (function) {
  case Abs:
    return larger(a, 0) + larger(-a, 0);
  case Neg:
    return -a;
  case Cast:
    return isLess(a, 0) + isLess(0, a);
  case Add:
    return keepSign(a + b, operands);
  case Sub:
    return a - b;
  case Mul:
    return keepSign(a * b, operands);
  case Div:
    if (std::optional<Dim> whole = quotient(a, b))
      return keepSign(*whole, operands);
    return std::nullopt;
  case Fmod:
    if (std::optional<Dim> whole = quotient(a, b))
      return keepSign(a - *whole * b, operands);
    return std::nullopt;
  case Rem:
    return keepSign(a % b, operands.last(1));
  case Maximum:
    return keepSign(larger(a, b), operands);
  case Minimum:
    return keepSign(smaller(a, b), operands);
  case Equal:
    return 1 - isLess(a, b) - isLess(b, a);
  case Greater:
    return isLess(b, a);
  case GreaterEqual:
    return 1 - isLess(a, b);
  case Lower:
    return isLess(a, b);
  case LowerEqual:
    return 1 - isLess(b, a);
  case Not:
    return 1 - a;
  case And:
    return min(a, b);
  case Or:
    return max(a, b);
  case MaskWhere:
    return keepSign(a * (1 - operands[1]) + b * operands[1], {{a, b}});
  default:
    return std::nullopt;
  }
}
