#ifndef RLX_PASSES_TARGET_ANCHOR_H
#define RLX_PASSES_TARGET_ANCHOR_H

#include "dialect/Ops.h"

namespace rlx {

/// Whether `op` brings its own loops to a kernel.
inline bool isAnchor(mlir::Operation *op) {
  return !op->hasTrait<trait::Indexing>() && !mlir::isa<ElementwiseOp>(op);
}

} // namespace rlx

#endif // RLX_PASSES_TARGET_ANCHOR_H
