// Questions about the ops in a kernel, by the contract in Anchor.td.

#ifndef RLX_DIALECT_KERNELS_H
#define RLX_DIALECT_KERNELS_H

#include "dialect/Ops.h"

namespace rlx {

inline bool isView(mlir::Operation *op) { return op->hasTrait<trait::View>(); }
inline bool isAnchor(mlir::Operation *op) { return mlir::isa<AnchorOp>(op); }

/// Whether `op` has the trait Widening, or is a cast of bytes.
bool isWidening(mlir::Operation *op);

/// How an op that can be in a kernel reads this operand.
Access accessOf(mlir::OpOperand &operand);

/// Whether the views above `value` keep neighbours on its last axis together.
bool keepsRows(mlir::Value value);

/// Null if the kernel has none.
AnchorOp anchorOf(KernelOp kernel);

/// Gives `use` the result of a new op that moves every element, and so can be a
/// kernel of its own.
mlir::Operation *insertCopy(mlir::OpOperand &use);

namespace detail {
template <typename... Ops, typename Visitor>
void visitAnchor(mlir::Operation *op, Visitor visit) {
  auto visitIfIs = [&]<typename Op>() {
    if constexpr (Op::template hasTrait<AnchorOp::Trait>())
      if (auto typed = mlir::dyn_cast<Op>(op))
        visit(typed);
  };
  (visitIfIs.template operator()<Ops>(), ...);
}
} // namespace detail

/// Calls `visit` with `anchor` as its own type. It is instantiated for every
/// anchor of the dialect, so code that one of them lacks fails the link.
template <typename Visitor>
void visitAnchor(AnchorOp anchor, Visitor visit) {
  detail::visitAnchor<
#define GET_OP_LIST
#include "dialect/Ops.cpp.inc"
      >(anchor, visit);
}

} // namespace rlx

#endif // RLX_DIALECT_KERNELS_H
