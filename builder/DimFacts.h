#ifndef RLX_BUILDER_DIMFACTS_H
#define RLX_BUILDER_DIMFACTS_H

#include "rlx/OpKinds.h"
#include "rlx/Shape.h"

#include <unordered_set>

namespace rlx {

/// Arithmetic on Dims that knows more than their form shows: the size of a
/// tensor is not negative, whatever expression gives it.
class DimFacts {
public:
  void addSize(const Dim &size) { sizes.insert(size); }
  bool isNonNegative(const Dim &dim) const;

  Dim smaller(const Dim &a, const Dim &b) const;
  Dim larger(const Dim &a, const Dim &b) const;
  /// 1 if a < b, and 0 if not.
  Dim isLess(const Dim &a, const Dim &b) const;

  /// What `function` gives for integers, with 0 and 1 for bools, if a Dim can
  /// express that. Cast stands for a cast to bool.
  std::optional<Dim> apply(Function function, std::span<const Dim> operands);

private:
  std::optional<Dim> quotient(const Dim &a, const Dim &b) const;
  /// Records that `result` is not negative if no operand is.
  Dim keepSign(const Dim &result, std::span<const Dim> operands);

  std::unordered_set<Dim> sizes;
};

} // namespace rlx

#endif // RLX_BUILDER_DIMFACTS_H
