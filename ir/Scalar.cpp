#include "rlx/Scalar.h"

#include "ir/Encoding.h"

#include "llvm/ADT/Hashing.h"

#include <array>
#include <charconv>

namespace rlx {

static DType widestOf(ScalarKind kind) {
  constexpr std::array widest = {DType::F64, DType::I64, DType::U64,
                                 DType::Bool};
  return widest[static_cast<size_t>(kind)];
}

/// The shortest text that reads back as `value`, and never as an integer.
static std::string floatText(double value) {
  std::array<char, 32> buffer{};
  std::string text(buffer.begin(),
                   std::to_chars(buffer.begin(), buffer.end(), value).ptr);
  bool looksWhole = text.find_first_not_of("-0123456789") == std::string::npos;
  return looksWhole ? text + ".0" : text;
}

Scalar::Scalar(Scalar value, DType type)
    : Scalar(value.to(widestOf(kindOf(type)))) {}

Scalar Scalar::to(DType type) const {
  return decode(encode(*this, type), type);
}

std::string Scalar::str() const {
  if (kind() == ScalarKind::Float)
    return floatText(as<double>());
  if (kind() == ScalarKind::Bool)
    return bits() ? "true" : "false";
  return kind() == ScalarKind::Int ? std::to_string(as<int64_t>())
                                   : std::to_string(bits());
}

size_t Scalar::hash() const { return llvm::hash_combine(kind(), bits()); }

} // namespace rlx
