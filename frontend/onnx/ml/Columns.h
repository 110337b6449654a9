// Turns every test of a tree into one form: whether an integer, under a mask,
// is above a threshold. The integers are columns that derive from the features.
//
// An ordered column keeps the order of its feature's numbers, and has NaN
// either below or above all. A column of bits has one for NaN, and one for each
// of a run of whole numbers, so that a mask is a set of them.

#ifndef RLX_FRONTEND_ONNX_ML_COLUMNS_H
#define RLX_FRONTEND_ONNX_ML_COLUMNS_H

#include "builder/Composer.h"

namespace rlx::importer {

struct ColumnTest {
  int64_t column, threshold, mask;
};

class Columns {
public:
  /// For features of f32 or f64.
  explicit Columns(DType dtype) : isWide(dtype == DType::F64) {}

  DType keyType() const { return isWide ? DType::I64 : DType::I32; }
  bool needsMasks() const { return hasBits; }

  /// Whether the feature is above `value`, or with `orEqual` at least that.
  /// With a `value` of NaN, a number's answer is `ifNoValue`.
  ColumnTest above(int64_t feature, double value, bool orEqual, bool ifNan,
                   bool ifNoValue);
  /// Whether it equals `value`.
  ColumnTest equals(int64_t feature, double value, bool ifNan);

  /// All the columns that the tests so far read, for the rows of `x`.
  Value of(Composer &composer, Value x) const;

private:
  enum Kind : uint8_t { NanBelow, NanAbove, Bits };
  /// The feature, the kind, and the number that the first of the bits is for.
  using Column = std::tuple<int64_t, Kind, double>;

  int64_t numberOf(const Column &column);
  int64_t keyOf(double value) const;
  int64_t highestKey() const { return isWide ? INT64_MAX : INT32_MAX; }

  bool isWide, hasBits = false;
  std::map<Column, int64_t> numbers;
};

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_ML_COLUMNS_H
