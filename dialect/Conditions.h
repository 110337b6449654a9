#ifndef RLX_DIALECT_CONDITIONS_H
#define RLX_DIALECT_CONDITIONS_H

#include "rlx/Error.h"
#include "rlx/Shape.h"

namespace rlx {

enum class Relation : uint8_t {
  Equal,
  AtLeast,
  /// The left size is 1 or equal to the right one.
  Stretches,
};

/// Whether code treats an axis of size `from` as stretched to `to`. If not, it
/// treats the two as equal.
bool stretches(const Dim &from, const Dim &to);

/// Something that an op needs to be true of two sizes.
struct Condition {
  Relation relation;
  Dim lhs, rhs;
  /// What is wrong if it fails, such as "the inner sizes differ".
  std::string subject;
  /// Shown with the subject.
  Shape lhsShape, rhsShape;
  /// The number of the bet that it checks, or 0.
  int64_t bet = 0;

  /// True or false if that is so for all values of the symbols.
  std::optional<bool> holds() const;
  /// Whether it fails where one size is a 1 that stretches to the other.
  bool mayStretch() const;
  Condition substitute(const std::map<std::string, Dim> &values) const;
  std::string message() const;
};

/// What the evaluator throws for a guard that has a bet.
struct LostBet : Error {
  LostBet(const std::string &message, int64_t bet, int64_t outcome)
      : Error(Kind::Invalid, message), bet(bet), outcome(outcome) {}

  int64_t bet, outcome;
};

/// The conditions that only the values of symbols can settle.
class Conditions {
public:
  /// Throws if the condition can never hold.
  void require(Condition condition);
  const std::vector<Condition> &open() const { return undecided; }

private:
  std::vector<Condition> undecided;
};

} // namespace rlx

#endif // RLX_DIALECT_CONDITIONS_H
