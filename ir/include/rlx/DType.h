#ifndef RLX_DTYPE_H
#define RLX_DTYPE_H

#include "rlx/Export.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

namespace rlx {

/// The element types of tensors.
enum class DType : uint8_t {
  F64,
  F32,
  F16,
  BF16,
  F8E4M3FN,
  F8E4M3FNUZ,
  F8E5M2,
  F8E5M2FNUZ,
  F8E8M0,
  F4E2M1,
  I64,
  I32,
  I16,
  I8,
  I4,
  I2,
  U64,
  U32,
  U16,
  U8,
  U4,
  U2,
  Bool,
};

/// The class of an element type, which is also the kind of a Scalar.
enum class ScalarKind : uint8_t { Float, Int, UInt, Bool };

RLX_EXPORT std::span<const DType> allDTypes();

RLX_EXPORT ScalarKind kindOf(DType type);
inline bool isFloat(DType type) { return kindOf(type) == ScalarKind::Float; }
inline bool isInteger(DType type) {
  return kindOf(type) == ScalarKind::Int || kindOf(type) == ScalarKind::UInt;
}

/// The bits that carry the value: 4 for I4, 1 for Bool.
RLX_EXPORT unsigned bitWidth(DType type);

/// The bytes of one element in a Tensor. A type narrower than a byte takes the
/// low bits of a whole one, and the other bits are zero.
RLX_EXPORT size_t byteSize(DType type);

/// rlx's own spelling, such as "f32", "u8" or "bool".
RLX_EXPORT std::string_view name(DType type);
RLX_EXPORT std::optional<DType> parseDType(std::string_view name);

/// To and from the numbers of ONNX's TensorProto.DataType.
RLX_EXPORT int toOnnx(DType type);
RLX_EXPORT std::optional<DType> dtypeFromOnnx(int number);

/// The element type of a C++ arithmetic type.
template <typename T>
constexpr DType dtypeOf() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  using enum DType;
  if constexpr (std::is_same_v<T, bool>)
    return Bool;
  else if constexpr (std::is_floating_point_v<T>)
    return sizeof(T) == 8 ? F64 : F32;
  else if constexpr (sizeof(T) == 8)
    return std::is_signed_v<T> ? I64 : U64;
  else if constexpr (sizeof(T) == 4)
    return std::is_signed_v<T> ? I32 : U32;
  else if constexpr (sizeof(T) == 2)
    return std::is_signed_v<T> ? I16 : U16;
  else
    return std::is_signed_v<T> ? I8 : U8;
}

} // namespace rlx

#endif // RLX_DTYPE_H
