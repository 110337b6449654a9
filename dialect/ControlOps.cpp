#include "dialect/Bodies.h"

namespace rlx {
namespace {

bool isOne(mlir::Type type, DType dtype) {
  return isTensorType(type) && typeOf(type) == TensorType{dtype, {}};
}

/// Whether the types agree but for their sizes, which checkBodiesAndSymbols
/// compares, and for `moreAxes` in each of `b`.
bool alike(mlir::TypeRange a, mlir::TypeRange b, int64_t moreAxes = 0) {
  return llvm::equal(a, b, [&](mlir::Type x, mlir::Type y) {
    return isTensorType(x) && isTensorType(y) &&
           typeOf(x).dtype == typeOf(y).dtype &&
           typeOf(x).rank() + moreAxes == typeOf(y).rank();
  });
}

mlir::LogicalResult verifyBodies(mlir::Operation *op, BodyIndex &index) {
  for (mlir::func::FuncOp body : bodiesOf(op, index))
    if (!body || !body.isPrivate() || !body.getBody().hasOneBlock())
      return op->emitOpError("calls only private functions of one block");
  return mlir::success();
}

} // namespace

mlir::LogicalResult BindSizesOp::verify() {
  if (typeOf(getValues()) != TensorType{DType::I64, {std::ssize(getSymbols())}})
    return emitOpError("takes an i64 vector with one element for each symbol");
  return mlir::success();
}

mlir::LogicalResult NonceOp::verify() {
  auto function = mlir::dyn_cast<mlir::func::FuncOp>((*this)->getParentOp());
  if (typeOf(getResult()) != TensorType{DType::U64, {2}} || !function ||
      function.isPrivate())
    return emitOpError("gives two u64, in the model's own function");
  return mlir::success();
}

mlir::LogicalResult IfOp::verify() {
  if (!isOne(getCondition().getType(), DType::Bool))
    return emitOpError("takes a bool of rank 0 as its condition");
  return mlir::success();
}

mlir::LogicalResult IfOp::verifySymbolUses(BodyIndex &index) {
  if (failed(verifyBodies(*this, index)))
    return mlir::failure();
  for (mlir::func::FuncOp body : bodiesOf(*this, index))
    if (!llvm::equal(body.getArgumentTypes(), getInputs().getTypes()) ||
        !alike(body.getResultTypes(), getResultTypes()))
      return emitOpError("does not fit the type of @") << body.getName();
  return mlir::success();
}

mlir::LogicalResult LoopOp::verify() {
  if (!isOne(getTrips().getType(), DType::I64) ||
      !isOne(getCondition().getType(), DType::Bool))
    return emitOpError("takes an i64 and a bool of rank 0 first");
  if (static_cast<size_t>(getCarried()) >
      std::min(getInputs().size(), getOutputs().size()))
    return emitOpError("carries more values than it has");
  return mlir::success();
}

mlir::LogicalResult LoopOp::verifySymbolUses(BodyIndex &index) {
  if (failed(verifyBodies(*this, index)))
    return mlir::failure();
  mlir::func::FuncOp body = bodiesOf(*this, index)[0];
  mlir::TypeRange takes = body.getArgumentTypes(),
                  gives = body.getResultTypes();
  mlir::TypeRange inputs = getInputs().getTypes(), results = getResultTypes();
  auto carried = static_cast<size_t>(getCarried());
  if (takes.size() != inputs.size() + 1 || gives.size() != results.size() + 1 ||
      !isOne(takes[0], DType::I64) || !isOne(gives[0], DType::Bool) ||
      !llvm::equal(takes.drop_front(carried + 1), inputs.drop_front(carried)) ||
      !alike(takes.drop_front(), inputs) ||
      !alike(gives.slice(1, carried), inputs.take_front(carried)) ||
      !alike(results.take_front(carried), inputs.take_front(carried)) ||
      !alike(gives.drop_front(carried + 1), results.drop_front(carried), 1))
    return emitOpError("does not fit the type of @") << body.getName();
  return mlir::success();
}

} // namespace rlx
