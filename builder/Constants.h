// Values that are known at compile time.

#ifndef RLX_BUILDER_CONSTANTS_H
#define RLX_BUILDER_CONSTANTS_H

#include "dialect/Ops.h"
#include "rlx/Tensor.h"

namespace rlx {

/// What may lie between a constant and its sources, which are ops without
/// operands. Each includes those before it.
enum class Through {
  /// Reshapes and permutes.
  Rearranging,
  /// Expands and exact casts, so that each element is still one of the source.
  Spreading,
  /// Whatever costs nothing once constants are folded: pointwise and indexing
  /// ops, and views even of a symbolic size.
  Folding,
};

/// The ops that make `value`, each after those that it reads. Empty unless it
/// is a constant, and also if they are too many for a pass to stay linear.
llvm::SmallVector<mlir::Operation *>
traceConstant(mlir::Value value, Through through = Through::Rearranging);

inline bool isConstant(mlir::Value value,
                       Through through = Through::Rearranging) {
  return !traceConstant(value, through).empty();
}

/// The elements of a constant that mentions no symbol.
Tensor evaluateConstant(mlir::Value value);

/// The element of an rlx.full, or of a constant that has only one.
std::optional<Scalar> uniformValue(mlir::Value value);

/// Repeats the ops that make a constant, but for those already in `copies`.
mlir::Value copyBefore(mlir::Operation *user, mlir::Value value,
                       mlir::IRMapping &copies);

/// Whether the result types or the attributes of `op` hold a symbol.
bool mentionsSymbols(mlir::Operation *op);

/// Whether `op` is a cast that changes no value.
bool isExactCast(mlir::Operation *op);

} // namespace rlx

#endif // RLX_BUILDER_CONSTANTS_H
