#ifndef RLX_PASSES_TARGET_STRIDEDCONSTANT_H
#define RLX_PASSES_TARGET_STRIDEDCONSTANT_H

#include "passes/StridedView.h"

namespace rlx {

/// A constant seen through reshapes and permutes.
struct StridedConstant {
  ConstantOp constant;
  StridedView view;

  /// Empty unless `value` is such a view.
  static std::optional<StridedConstant> of(mlir::Value value);
};

/// Whether `op` is a constant or a pack of one, whose result is known at
/// compile time and is stored with the model.
bool isWeights(mlir::Operation *op);

} // namespace rlx

#endif // RLX_PASSES_TARGET_STRIDEDCONSTANT_H
