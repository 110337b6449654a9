#ifndef RLX_BUILDER_DIMFACTS_H
#define RLX_BUILDER_DIMFACTS_H

#include "rlx/OpKinds.h"
#include "rlx/Shape.h"

#include <unordered_map>

namespace rlx {

/// Arithmetic on Dims that knows more than their form shows, such as that the
/// size of a tensor is not negative. A guard must stand behind each fact, so a
/// fact holds only for what follows it in the same body.
class DimFacts {
public:
  void addNonNegative(const Dim &dim);
  bool isNonNegative(const Dim &dim) const;
  /// The value of `dim`, if the facts leave it only one.
  std::optional<int64_t> valueOf(const Dim &dim) const;

  /// The symbol that has been bound to a long formula, if any.
  void addName(const Dim &formula, const Dim &symbol);
  std::optional<Dim> nameOf(const Dim &formula) const;

  /// `retract` takes back all that was added since there were `count` facts.
  size_t count() const { return history.size(); }
  void retract(size_t count);

  Dim smaller(const Dim &a, const Dim &b) const;
  Dim larger(const Dim &a, const Dim &b) const;
  /// 1 if a < b, and 0 if not.
  Dim isLess(const Dim &a, const Dim &b) const;
  /// What `function` gives for integers, with 0 and 1 for bools, if a Dim can
  /// express that. Cast stands for a cast to bool.
  std::optional<Dim> apply(Function function, std::span<const Dim> operands);

private:
  struct Fact {
    std::optional<int64_t> least;
    std::optional<Dim> name;
  };
  Fact &change(const Dim &dim);
  std::optional<int64_t> leastOf(const Dim &dim) const;
  std::optional<Dim> quotient(const Dim &a, const Dim &b) const;
  /// Records that `result` is not negative if no operand is.
  Dim keepSign(const Dim &result, std::span<const Dim> operands);

  /// A bound is kept under its Dim without the constant part.
  std::unordered_map<Dim, Fact> facts;
  std::vector<std::pair<Dim, Fact>> history;
};

} // namespace rlx

#endif // RLX_BUILDER_DIMFACTS_H
