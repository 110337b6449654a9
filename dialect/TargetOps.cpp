#include "dialect/ShapeRules.h"

namespace rlx {

mlir::LogicalResult GuardOp::verify() {
  if (getSides().size() != 2)
    return emitOpError("relates exactly two sizes");
  return mlir::success();
}

ResultTypes PackOp::inferTypes(Conditions &) {
  TensorType type = typeOf(getInput());
  checkRank(type.shape, 2);
  if (getWidth() < 1)
    invalid("expected a width of at least 1, found {0}", getWidth());
  Dim columns = std::exchange(type.shape.back(), getWidth());
  type.shape.insert(type.shape.end() - 2, ceilDiv(columns, getWidth()));
  return {type};
}

mlir::LogicalResult KernelOp::verifyRegions() {
  mlir::Block *body = getBody();
  if (!llvm::equal(body->getArgumentTypes(), getOperandTypes()))
    return emitOpError("has arguments that differ from its operands");
  auto yield =
      body->empty() ? YieldOp() : mlir::dyn_cast<YieldOp>(body->back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), getResultTypes()))
    return emitOpError("must yield its results");
  return mlir::success();
}

} // namespace rlx
