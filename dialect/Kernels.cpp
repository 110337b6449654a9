#include "dialect/Kernels.h"
#include "dialect/Builder.h"

#include "llvm/ADT/SetVector.h"

namespace rlx {
namespace {

bool canBeInKernel(mlir::Operation *op) {
  return isAnchor(op) || op->hasTrait<trait::Pointwise>() ||
         (op->hasTrait<trait::Indexing>() && !op->hasTrait<trait::Joining>());
}

/// An operand that is read over and over comes from memory, through addresses.
mlir::LogicalResult verifyOperand(mlir::OpOperand &operand) {
  Access access = accessOf(operand);
  if (access != Access::Addressed && access != Access::Stored)
    return mlir::success();
  mlir::Operation *op = operand.get().getDefiningOp();
  for (; op && op->getNumOperands() == 1;
       op = op->getOperand(0).getDefiningOp())
    if (!isView(op) &&
        !(access == Access::Addressed && op->hasTrait<trait::Addressing>()))
      break;
  if (!op || op->getNumOperands() == 0)
    return mlir::success();
  return op->emitOpError("cannot be in the kernel of ")
         << operand.getOwner()->getName() << ", which reads operand #"
         << operand.getOperandNumber() << " from memory";
}

/// A generator has each element of the anchor's result once, in a register.
mlir::LogicalResult verifyEpilogue(AnchorOp anchor) {
  llvm::SmallSetVector<mlir::Operation *, 8> reached;
  reached.insert(anchor);
  for (size_t next = 0; next < reached.size(); ++next)
    for (mlir::OpOperand &use : reached[next]->getUses()) {
      mlir::Operation *user = use.getOwner();
      if (mlir::isa<YieldOp>(user))
        continue;
      if (!anchor.takesEpilogue() || accessOf(use) != Access::InStep)
        return user->emitOpError("cannot follow ")
               << anchor->getName() << " in a kernel";
      reached.insert(user);
    }
  return mlir::success();
}

} // namespace

bool isWidening(mlir::Operation *op) {
  if (auto cast = mlir::dyn_cast<CastOp>(op))
    return isInteger(dtypeOf(cast.getInput())) &&
           byteSize(dtypeOf(cast.getInput())) == 1;
  return op->hasTrait<trait::Widening>();
}

Access accessOf(mlir::OpOperand &operand) {
  mlir::Operation *op = operand.getOwner();
  if (auto fusible = mlir::dyn_cast<FusibleOp>(op))
    return fusible.accessOf(operand.getOperandNumber());
  return shapeOf(operand.get()) == shapeOf(op->getResult(0)) ? Access::InStep
                                                             : Access::Repeated;
}

bool keepsRows(mlir::Value value) {
  for (auto op = value.getDefiningOp<FusibleOp>(); op && isView(op);
       op = op->getOperand(0).getDefiningOp<FusibleOp>())
    if (!op.keepsRows())
      return false;
  return true;
}

AnchorOp anchorOf(KernelOp kernel) {
  auto anchors = kernel.getBody()->getOps<AnchorOp>();
  return anchors.empty() ? AnchorOp() : *anchors.begin();
}

mlir::Operation *insertCopy(mlir::OpOperand &use) {
  Builder b(use.getOwner());
  if (mlir::Operation *source = use.get().getDefiningOp())
    b.location = source->getLoc();
  use.set(b.makeAs<ReshapeOp>(typeOf(use.get()), use.get()));
  return use.get().getDefiningOp();
}

mlir::LogicalResult KernelOp::verifyRegions() {
  mlir::Block *body = getBody();
  if (!llvm::equal(body->getArgumentTypes(), getOperandTypes()))
    return emitOpError("has arguments that differ from its operands");
  auto yield =
      body->empty() ? YieldOp() : mlir::dyn_cast<YieldOp>(body->back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), getResultTypes()))
    return emitOpError("must yield its results");
  AnchorOp anchor = anchorOf(*this);
  for (mlir::Operation &op : body->without_terminator()) {
    if (!canBeInKernel(&op))
      return op.emitOpError("cannot be inside a kernel");
    if (isAnchor(&op) && &op != anchor)
      return op.emitOpError("is a second anchor in the kernel of ")
             << anchor->getName();
  }
  if (!anchor)
    return mlir::success();
  for (mlir::OpOperand &operand : anchor->getOpOperands())
    if (failed(verifyOperand(operand)))
      return mlir::failure();
  return verifyEpilogue(anchor);
}

} // namespace rlx
