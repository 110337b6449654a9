// What the passes share that find an op in its decomposed form. They expect
// simplified IR, in which literals are on the right and equal ops are one.

#ifndef RLX_PASSES_RECOGNITION_H
#define RLX_PASSES_RECOGNITION_H

#include "builder/Before.h"

namespace rlx {

/// Offers each used op with one float result to `rule`, which returns its
/// replacement or null.
void replaceRecognized(mlir::func::FuncOp function,
                       llvm::function_ref<mlir::Value(mlir::Operation *)> rule);

/// Whether nothing else uses the values on the way from `input` to `root`,
/// which must depend on no other value.
bool isSelfContained(mlir::Operation *root, mlir::Value input);

// Each of the following takes null, and gives null if it does not match.

/// The operand of the op that makes `value`, if that is an `OpT`.
template <typename OpT>
mlir::Value inputOf(mlir::Value value) {
  auto op = value ? value.getDefiningOp<OpT>() : OpT();
  return op ? op->getOperand(0) : mlir::Value();
}

/// The same, for an op that has this literal.
template <typename OpT>
mlir::Value inputOf(mlir::Value value, double literal) {
  mlir::Value input = inputOf<OpT>(value);
  return input && value.getDefiningOp<OpT>().getRhs().template as<double>() ==
                      literal
             ? input
             : mlir::Value();
}

/// The same, for this reduction.
mlir::Value inputOf(mlir::Value value, ReduceKind kind,
                    llvm::ArrayRef<int64_t> axes);

/// The `x` of `x - reduce(x)`.
mlir::Value uncentered(mlir::Value value, ReduceKind kind,
                       llvm::ArrayRef<int64_t> axes);

/// The `a` and `b` of `a / b`, or of `a * recip(b)` in either order.
llvm::SmallVector<std::pair<mlir::Value, mlir::Value>, 2>
asQuotients(mlir::Operation *op);

/// What `value` is its operand times, if it is a product or a quotient with a
/// literal.
std::optional<double> scaleOf(mlir::Value value);

/// Makes `op` work on the adjacent `axes` of `x` as on one, which it is given.
Value alongAxes(Value x, llvm::ArrayRef<int64_t> axes,
                llvm::function_ref<Value(Value, int64_t)> op);

} // namespace rlx

#endif // RLX_PASSES_RECOGNITION_H
