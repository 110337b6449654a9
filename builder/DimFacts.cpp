#include "builder/DimFacts.h"

#include "ir/DimTerms.h"

#include "llvm/Support/CheckedArithmetic.h"

#include <algorithm>
#include <numeric>

using namespace rlx;

/// Moves the constant of max(x, y) + c inside, where it merges with an outer
/// maximum, and likewise for a minimum.
static Dim flattened(const Dim &dim, DimAtom::Kind kind) {
  std::span<const DimTerm> terms = termsOf(dim);
  if (terms.size() != 1 || terms[0].coefficient != 1 ||
      terms[0].factors.size() != 1 || terms[0].factors[0]->kind != kind)
    return dim;
  Shape members = terms[0].factors[0]->operands;
  for (Dim &member : members)
    member = member + constantPart(dim);
  return std::accumulate(members.begin() + 1, members.end(), members[0],
                         kind == DimAtom::Max ? rlx::max : rlx::min);
}

DimFacts::Fact &DimFacts::change(const Dim &dim) {
  Fact &fact = facts[dim];
  history.emplace_back(dim, fact);
  return fact;
}

void DimFacts::retract(size_t count) {
  for (; history.size() > count; history.pop_back())
    facts[history.back().first] = history.back().second;
}

std::optional<int64_t> DimFacts::leastOf(const Dim &dim) const {
  if (dim.isConstant())
    return dim.value();
  if (constantPart(dim) == INT64_MIN)
    return std::nullopt;
  auto found = facts.find(dim - constantPart(dim));
  if (found == facts.end() || !found->second.least)
    return std::nullopt;
  return llvm::checkedAdd(*found->second.least, constantPart(dim));
}

void DimFacts::addNonNegative(const Dim &dim) {
  if (!dim.isConstant() && leastOf(dim) < 0)
    change(dim - constantPart(dim)).least = (-Dim(constantPart(dim))).value();
}

bool DimFacts::isNonNegative(const Dim &dim) const {
  return leastOf(dim) >= 0 || dim.isNonNegative();
}

std::optional<int64_t> DimFacts::valueOf(const Dim &dim) const {
  std::optional<int64_t> least = leastOf(dim);
  return least && isNonNegative(*least - dim) ? least : std::nullopt;
}

void DimFacts::addName(const Dim &formula, const Dim &symbol) {
  change(formula).name = symbol;
}

std::optional<Dim> DimFacts::nameOf(const Dim &formula) const {
  auto found = facts.find(formula);
  return found == facts.end() ? std::nullopt : found->second.name;
}

Dim DimFacts::smaller(const Dim &a, const Dim &b) const {
  if (a.isConstant() && b.isConstant())
    return std::min(a.value(), b.value());
  if (isNonNegative(b - a))
    return a;
  return isNonNegative(a - b)
             ? b
             : min(flattened(a, DimAtom::Min), flattened(b, DimAtom::Min));
}

Dim DimFacts::larger(const Dim &a, const Dim &b) const {
  if (a.isConstant() && b.isConstant())
    return std::max(a.value(), b.value());
  if (isNonNegative(a - b))
    return a;
  return isNonNegative(b - a)
             ? b
             : max(flattened(a, DimAtom::Max), flattened(b, DimAtom::Max));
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
    addNonNegative(result);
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
