#include "dialect/Conditions.h"
#include "ir/Fail.h"

namespace rlx {

bool stretches(const Dim &from, const Dim &to) {
  return from != to && (1 - from).isNonNegative();
}

std::optional<bool> Condition::holds() const {
  if (lhs == rhs || (relation == Relation::Stretches && lhs == 1))
    return true;
  Dim difference = lhs - rhs;
  bool below = (-difference - 1).isNonNegative();
  if (relation == Relation::AtLeast) {
    if (difference.isNonNegative())
      return true;
    return below ? std::optional(false) : std::nullopt;
  }
  bool differ = below || (difference - 1).isNonNegative();
  if (differ && (relation == Relation::Equal || lhs.isConstant()))
    return false;
  return std::nullopt;
}

bool Condition::mayStretch() const {
  // Sizes that are 1 together, or not at all, never stretch to each other.
  return relation == Relation::Stretches && min(lhs, 2) != min(rhs, 2);
}

Condition
Condition::substitute(const std::map<std::string, Dim> &values) const {
  Condition result = *this;
  result.lhs = lhs.substitute(values);
  result.rhs = rhs.substitute(values);
  for (Shape *shape : {&result.lhsShape, &result.rhsShape})
    for (Dim &size : *shape)
      size = size.substitute(values);
  return result;
}

std::string Condition::message() const {
  if (lhsShape.empty() && rhsShape.empty())
    return subject;
  return subject + ": " + str(lhsShape) + " and " + str(rhsShape);
}

void Conditions::require(Condition condition) {
  std::optional<bool> holds = condition.holds();
  if (!holds)
    undecided.push_back(std::move(condition));
  else if (!*holds)
    invalid("{0}", condition.message());
}

} // namespace rlx
