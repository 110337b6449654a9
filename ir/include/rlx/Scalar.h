#ifndef RLX_SCALAR_H
#define RLX_SCALAR_H

#include "rlx/DType.h"

#include <bit>
#include <functional>
#include <string>

namespace rlx {

/// A literal: a Float (f64), an Int (i64), a UInt (u64) or a Bool.
///
/// Two scalars are equal when their kinds and bits are, so NaN equals itself,
/// 0.0 differs from -0.0, and Int 1 differs from UInt 1.
class RLX_EXPORT Scalar {
public:
  Scalar() = default;

  /// The C++ type picks the kind.
  template <typename T>
    requires std::is_arithmetic_v<T>
  Scalar(T value) {
    if constexpr (std::is_same_v<T, bool>)
      *this = fromBits(ScalarKind::Bool, value);
    else if constexpr (std::is_floating_point_v<T>)
      *this = fromBits(ScalarKind::Float,
                       std::bit_cast<uint64_t>(static_cast<double>(value)));
    else
      *this = fromBits(std::is_signed_v<T> ? ScalarKind::Int : ScalarKind::UInt,
                       static_cast<uint64_t>(value));
  }

  /// The class of `type` picks the kind; the value is not narrowed further.
  /// Converts as `to` does for the widest type of that class.
  Scalar(Scalar value, DType type);

  static Scalar fromBits(ScalarKind kind, uint64_t bits) {
    Scalar scalar;
    scalar.scalarKind = kind;
    scalar.scalarBits = kind == ScalarKind::Bool ? bits != 0 : bits;
    return scalar;
  }

  ScalarKind kind() const { return scalarKind; }
  uint64_t bits() const { return scalarBits; }

  /// The value that an element of `type` would hold. A float is rounded to the
  /// nearest value of a float type and truncated toward zero for an integer
  /// type; non-zero is true. Throws if an integer type cannot hold the value.
  Scalar to(DType type) const;

  /// The same conversion, read as a C++ value.
  template <typename T>
  T as() const {
    uint64_t converted = to(dtypeOf<T>()).bits();
    if constexpr (std::is_floating_point_v<T>)
      return static_cast<T>(std::bit_cast<double>(converted));
    else
      return static_cast<T>(converted);
  }

  std::string str() const;
  size_t hash() const;
  friend bool operator==(const Scalar &, const Scalar &) = default;

private:
  ScalarKind scalarKind = ScalarKind::Float;
  uint64_t scalarBits = 0;
};

} // namespace rlx

template <>
struct std::hash<rlx::Scalar> {
  size_t operator()(const rlx::Scalar &scalar) const { return scalar.hash(); }
};

#endif // RLX_SCALAR_H
