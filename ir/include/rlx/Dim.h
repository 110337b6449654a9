#ifndef RLX_DIM_H
#define RLX_DIM_H

#include "rlx/Export.h"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

namespace rlx {

namespace detail {
struct DimTerms;
struct DimAccess;
} // namespace detail

/// An integer that may depend on named symbols: `3`, `batch`, `past + length`,
/// `(height + 1) / 2`. Symbols stand for values that are not negative.
///
/// Expressions are kept in a normal form, and `==` compares those forms: equal
/// Dims have equal values, but unequal ones may too. Arithmetic throws on
/// overflow and on division by a constant zero.
class RLX_EXPORT Dim {
public:
  Dim(int64_t value = 0) : offset(value) {}
  static Dim symbol(std::string name);

  bool isConstant() const { return !terms; }
  /// The value of a constant; throws for any other Dim.
  int64_t value() const;
  /// The name, if this is one bare symbol.
  std::optional<std::string> symbolName() const;
  std::set<std::string> symbols() const;

  /// True only if that holds for all values of the symbols.
  bool isNonNegative() const;

  Dim substitute(const std::map<std::string, Dim> &values) const;

  std::string str() const;
  size_t hash() const;

  RLX_EXPORT friend bool operator==(const Dim &a, const Dim &b);
  RLX_EXPORT friend Dim operator+(const Dim &a, const Dim &b);
  RLX_EXPORT friend Dim operator*(const Dim &a, const Dim &b);
  /// Rounds toward negative infinity.
  RLX_EXPORT friend Dim operator/(const Dim &a, const Dim &b);
  friend Dim operator-(const Dim &a) { return a * -1; }
  friend Dim operator-(const Dim &a, const Dim &b) { return a + -b; }
  friend Dim operator%(const Dim &a, const Dim &b) { return a - a / b * b; }

private:
  friend struct detail::DimAccess;
  int64_t offset;
  std::shared_ptr<const detail::DimTerms> terms;
};

RLX_EXPORT Dim min(const Dim &a, const Dim &b);
RLX_EXPORT Dim max(const Dim &a, const Dim &b);
/// Rounds up; the divisor must be positive.
RLX_EXPORT Dim ceilDiv(const Dim &a, const Dim &b);

} // namespace rlx

template <>
struct std::hash<rlx::Dim> {
  size_t operator()(const rlx::Dim &dim) const { return dim.hash(); }
};

#endif // RLX_DIM_H
