// A classifier reads one token of its last layer, and a decoder the logits of
// one. The other rows need not be computed.

#include "dialect/Bodies.h"
#include "dialect/Builder.h"
#include "passes/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace rlx {

#define GEN_PASS_DEF_HOISTSLICES
#include "passes/Passes.h.inc"

namespace {

/// Whether each row of the result, along its last axis, depends only on the
/// same row of the operands. A matmul's right operand counts as one row.
bool worksByRows(mlir::Operation *op) {
  return llvm::TypeSwitch<mlir::Operation *, bool>(op)
      .Case([](MatmulOp) { return true; })
      .Case<LayerNormOp, RmsNormOp, SoftmaxOp>(
          [](auto typed) { return typed.getAxis() == rankOf(typed) - 1; })
      .Default(op->hasTrait<trait::Pointwise>());
}

/// Whether `slice` keeps its last axis, and each other whole or at one index.
/// A wider slice would save too little to pay for the fusion that it parts.
bool picksRows(SliceOp slice) {
  Shape from = shapeOf(slice.getInput()), to = shapeOf(slice);
  return from != to && from.back() == to.back() &&
         llvm::all_of(llvm::zip(from, to, slice.getStarts(), slice.getSteps()),
                      [](auto axis) {
                        auto [whole, size, start, step] = axis;
                        return whole == size ? start == 0 && step == 1
                                             : size == 1;
                      });
}

/// The slice that all users of `op` are, if they are.
SliceOp onlyPartUsed(mlir::Operation *op) {
  auto slice = mlir::dyn_cast<SliceOp>(*op->user_begin());
  auto isSame = [&](mlir::Operation *user) {
    auto other = mlir::dyn_cast<SliceOp>(user);
    return other && other.getType() == slice.getType() &&
           other.getProperties() == slice.getProperties();
  };
  return slice && llvm::all_of(op->getUsers(), isSame) ? slice : SliceOp();
}

void hoist(SliceOp slice, mlir::Operation *op) {
  Builder b(op);
  Shape whole = shapeOf(slice.getInput()), part = shapeOf(slice);
  Shape starts = slice.getStarts();
  for (mlir::OpOperand &operand : op->getOpOperands()) {
    bool isMatrix = mlir::isa<MatmulOp>(op) && operand.getOperandNumber() == 1;
    TensorType type = typeOf(operand.get());
    Shape from(type.rank(), 0);
    for (int64_t axis = 0; axis < type.rank() - (isMatrix ? 2 : 1); ++axis)
      if (type.shape[axis] == whole[axis]) {
        type.shape[axis] = part[axis];
        from[axis] = starts[axis];
      }
    if (type != typeOf(operand.get()))
      operand.set(b.makeAs<SliceOp>(type, operand.get(), from,
                                    std::vector<int64_t>(type.rank(), 1)));
  }
  op->getResult(0).setType(slice.getType());
  for (mlir::Operation *user : llvm::to_vector(op->getUsers())) {
    user->replaceAllUsesWith(op);
    user->erase();
  }
}

struct HoistSlices : impl::HoistSlicesBase<HoistSlices> {
  void run(mlir::func::FuncOp function) override {
    // A guard that is checked where it stands keeps a read from moving above
    // it, as does the op that binds its symbols.
    llvm::DenseSet<mlir::Operation *> ahead;
    if (BodyIndex index; !function.isPrivate())
      ahead = guardsAhead(function, DataSymbols(function, &index), index);
    mlir::Operation *barrier = nullptr;
    // From the last, so that all users of an op have had their turn.
    for (mlir::Operation *op = &function.front().back(); op;
         op = op->getPrevNode()) {
      if (isControl(op) || (mlir::isa<GuardOp>(op) && !ahead.contains(op)))
        barrier = op;
      if (op->use_empty() || !worksByRows(op))
        continue;
      if (SliceOp slice = onlyPartUsed(op);
          slice && picksRows(slice) &&
          (!barrier || slice->isBeforeInBlock(barrier)))
        hoist(slice, op);
    }
  }
};

} // namespace
} // namespace rlx
