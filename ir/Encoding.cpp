#include "ir/Encoding.h"

#include "ir/Fail.h"

#include "llvm/ADT/APFloat.h"

#include <array>
#include <cmath>
#include <mutex>

namespace rlx {
namespace {

using llvm::APFloat;

bool isNegativeInteger(Scalar value) {
  return value.kind() == ScalarKind::Int &&
         static_cast<int64_t>(value.bits()) < 0;
}

/// A double that rounds to `type` as `value` itself would.
double toDouble(Scalar value, DType type) {
  if (value.kind() == ScalarKind::Float)
    return std::bit_cast<double>(value.bits());
  bool negative = isNegativeInteger(value);
  uint64_t magnitude = negative ? -value.bits() : value.bits();
  // Rounding twice could break a tie the wrong way, so the bits that a double
  // may drop become one sticky bit.
  constexpr uint64_t dropped = 0x7ff;
  if (type != DType::F64 && magnitude >> 53 && magnitude & dropped)
    magnitude = (magnitude & ~dropped) | (dropped + 1);
  auto result = static_cast<double>(magnitude);
  return negative ? -result : result;
}

uint64_t encodeFloat(double value, DType type) {
  if (type == DType::F64)
    return std::bit_cast<uint64_t>(value);
  if (type == DType::F32)
    return std::bit_cast<uint32_t>(static_cast<float>(value));

  // APFloat must not be given what a format has no kind of value for.
  if (type == DType::F4E2M1)
    value = std::fmax(std::fmin(value, 6), -6);
  if (type == DType::F8E8M0)
    value = value >= 0 ? std::fmax(value, 0x1p-127) : NAN;
  APFloat number(value);
  bool losesInfo = false;
  number.convert(semanticsOf(type), APFloat::rmNearestTiesToEven, &losesInfo);
  return number.bitcastToAPInt().getZExtValue();
}

/// Every value of a float type of up to 16 bits, by its bits.
const std::vector<double> &valuesOf(DType type) {
  struct Table {
    std::once_flag filled;
    std::vector<double> values;
  };
  static std::array<Table, static_cast<size_t>(DType::Bool)> tables;
  Table &table = tables[static_cast<size_t>(type)];
  std::call_once(table.filled, [&] {
    unsigned width = bitWidth(type);
    for (uint64_t bits = 0; bits >> width == 0; ++bits) {
      APFloat number(semanticsOf(type), llvm::APInt(width, bits));
      table.values.push_back(number.isNaN() ? NAN : number.convertToDouble());
    }
  });
  return table.values;
}

uint64_t encodeInteger(Scalar value, DType type) {
  unsigned width = bitWidth(type);
  bool isSigned = kindOf(type) == ScalarKind::Int;
  uint64_t bits = value.bits();
  bool fits = false;
  if (value.kind() == ScalarKind::Float) {
    double whole = std::trunc(std::bit_cast<double>(bits));
    double end = std::ldexp(1, static_cast<int>(width - isSigned));
    fits = whole < end && whole >= (isSigned ? -end : 0);
    if (fits)
      bits = isSigned ? static_cast<uint64_t>(static_cast<int64_t>(whole))
                      : static_cast<uint64_t>(whole);
  } else if (isNegativeInteger(value)) {
    fits = isSigned && llvm::isIntN(width, static_cast<int64_t>(bits));
  } else {
    fits = llvm::isUIntN(width - isSigned, bits);
  }
  if (!fits)
    invalid("{0} does not fit in {1}", value.str(), name(type));
  return bits & llvm::maxUIntN(width);
}

} // namespace

uint64_t encode(Scalar value, DType type) {
  if (type == DType::Bool)
    return toDouble(value, DType::F64) != 0;
  return isFloat(type) ? encodeFloat(toDouble(value, type), type)
                       : encodeInteger(value, type);
}

Scalar decode(uint64_t bits, DType type) {
  if (type == DType::F64)
    return std::bit_cast<double>(bits);
  if (type == DType::F32)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  ScalarKind kind = kindOf(type);
  if (kind == ScalarKind::Int)
    return llvm::SignExtend64(bits, bitWidth(type));
  bits &= llvm::maxUIntN(bitWidth(type));
  return kind == ScalarKind::Float ? Scalar(valuesOf(type)[bits])
                                   : Scalar::fromBits(kind, bits);
}

} // namespace rlx
