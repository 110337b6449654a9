#ifndef RLX_PASSES_TARGET_STRIDEDCONSTANT_H
#define RLX_PASSES_TARGET_STRIDEDCONSTANT_H

#include "dialect/Ops.h"

namespace rlx {

/// A constant seen through reshapes and permutes. Packing reads weights through
/// this, so that no rearranged copy of them is ever made.
struct StridedConstant {
  /// One digit of an index: its range, and its stride in the constant.
  struct Digit {
    int64_t size, stride;
  };
  using Digits = llvm::SmallVector<Digit, 2>;

  ConstantOp constant;
  /// The digits of each axis, most significant first.
  std::vector<Digits> axes;

  /// Empty unless `value` is such a view.
  static std::optional<StridedConstant> of(mlir::Value value);

  /// The offset in the constant for each index over axes `begin` up to `end`.
  std::vector<int64_t> offsets(size_t begin, size_t end) const;
};

/// Whether `op` is a constant or a pack of one, whose result is known at
/// compile time and is stored with the model.
bool isWeights(mlir::Operation *op);

} // namespace rlx

#endif // RLX_PASSES_TARGET_STRIDEDCONSTANT_H
