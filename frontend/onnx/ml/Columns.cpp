#include "frontend/onnx/ml/Columns.h"

#include "builder/Serial.h"
#include "builder/compose/Formulas.h"

#include <cfloat>

namespace rlx::importer {
namespace {

/// The bits of an i32 that are neither NaN's, which is the lowest, nor the
/// sign.
constexpr int64_t numbersInColumn = 30;
/// Up to here f32 holds each whole number, and the first of its column.
constexpr double largestCategory = 1 << 23;

/// The nearest f32 on one side of `value`.
float rounded(double value, bool up) {
  auto near = std::isinf(value)
                  ? float(value)
                  : float(std::clamp<double>(value, -FLT_MAX, FLT_MAX));
  return (up ? near < value : near > value)
             ? std::nextafter(near, up ? INFINITY : -INFINITY)
             : near;
}

} // namespace

int64_t Columns::numberOf(const Column &column) {
  return numbers.try_emplace(column, numbers.size()).first->second;
}

int64_t Columns::keyOf(double value) const {
  int64_t bits = isWide ? std::bit_cast<int64_t>(value + 0.0)
                        : std::bit_cast<int32_t>(float(value) + 0.0F);
  return bits < 0 ? bits ^ highestKey() : bits;
}

ColumnTest Columns::above(int64_t feature, double value, bool orEqual,
                          bool ifNan, bool ifNoValue) {
  int64_t threshold = ifNoValue ? ~highestKey() : highestKey() - 1;
  if (!std::isnan(value))
    threshold = keyOf(isWide ? value : rounded(value, orEqual)) - orEqual;
  return {numberOf({feature, ifNan ? NanAbove : NanBelow, 0}), threshold, -1};
}

ColumnTest Columns::equals(int64_t feature, double value, bool ifNan) {
  hasBits = true;
  if (std::isnan(value) || (!isWide && rounded(value, true) != value))
    return {numberOf({feature, Bits, 0}), 0, ifNan};
  bool isWhole =
      std::abs(value) < largestCategory && value == std::floor(value);
  double first =
      isWhole ? std::floor(value / numbersInColumn) * numbersInColumn : value;
  int64_t bit = int64_t{2} << (isWhole ? int64_t(value - first) : 0);
  return {numberOf({feature, Bits, first}), 0, bit | int64_t(ifNan)};
}

Value Columns::of(Composer &composer, Value x) const {
  DType keys = keyType();
  if (numbers.empty())
    return composer.full({keys, {x.dim(0), 1}}, 0);
  std::vector<int64_t> shape{std::ssize(numbers)};
  Tensor features(DType::I64, shape), nanKeys(keys, shape);
  Tensor firsts(x.dtype(), shape), areBits(DType::Bool, shape);
  for (const auto &[column, number] : numbers) {
    auto [feature, kind, first] = column;
    features.set(number, feature);
    nanKeys.set(number, kind == Bits       ? 1
                        : kind == NanAbove ? highestKey()
                                           : ~highestKey());
    firsts.set(number, first);
    areBits.set(number, kind == Bits);
  }
  x = select(x, 1, composer.constant(features));
  Value bits = bitcast(x + 0.0, keys);
  Value key = where(bits < 0, apply(Function::Xor, bits, highestKey()), bits);
  if (hasBits) {
    Value first = composer.constant(firsts);
    Value step = where(equal(x, first), 0, apply(Function::Trunc, x - first));
    Value isMember =
        apply(Function::And, equal(first + step, x),
              apply(Function::And, step >= 0, step < numbersInColumn));
    key = where(
        composer.constant(areBits),
        where(isMember, apply(Function::LeftShift, 2, cast(step, keys)), 0),
        key);
  }
  return where(apply(Function::IsNan, x), composer.constant(nanKeys), key);
}

} // namespace rlx::importer
