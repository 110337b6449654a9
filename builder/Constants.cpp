#include "builder/Constants.h"

#include "dialect/evaluator/Evaluator.h"

#include "mlir/IR/IRMapping.h"

namespace rlx {
namespace {

/// The most ops that a trace looks at: in a chain of views, and in a tree.
constexpr int maxChain = 16, maxTree = 256;

bool isSymbolic(mlir::NamedAttribute attribute) {
  if (auto dims = llvm::dyn_cast<DimsAttr>(attribute.getValue()))
    return !isStatic(dims.getValue());
  if (auto window = llvm::dyn_cast<WindowAttr>(attribute.getValue()))
    return !isStatic(window.getValue().padBefore) ||
           !isStatic(window.getValue().padAfter);
  return false;
}

bool passes(mlir::Operation *op, Through through) {
  if (through == Through::Folding)
    return op->hasTrait<trait::View>() ||
           ((mlir::isa<ConstantOp>(op) || op->hasTrait<trait::Pointwise>() ||
             op->hasTrait<trait::Indexing>()) &&
            isStatic(shapeOf(op->getResult(0))));
  bool spreads = mlir::isa<ExpandOp>(op) || isExactCast(op);
  return mlir::isa<ShapeRuleOp>(op) &&
         (op->getNumOperands() == 0 || op->hasTrait<trait::Rearranging>() ||
          (spreads && through == Through::Spreading)) &&
         !mentionsSymbols(op);
}

bool trace(mlir::Value value, Through through, int &opsLeft,
           llvm::SmallVectorImpl<mlir::Operation *> &ops) {
  mlir::Operation *op = value.getDefiningOp();
  if (!op || --opsLeft < 0 || !passes(op, through))
    return false;
  for (mlir::Value operand : op->getOperands())
    if (!trace(operand, through, opsLeft, ops))
      return false;
  ops.push_back(op);
  return true;
}

} // namespace

llvm::SmallVector<mlir::Operation *> traceConstant(mlir::Value value,
                                                   Through through) {
  llvm::SmallVector<mlir::Operation *> ops;
  int opsLeft = through == Through::Folding ? maxTree : maxChain;
  if (!trace(value, through, opsLeft, ops))
    ops.clear();
  return ops;
}

Tensor evaluateConstant(mlir::Value value) {
  mlir::Operation *op = value.getDefiningOp();
  std::vector<Tensor> operands;
  for (mlir::Value operand : op->getOperands())
    operands.push_back(evaluateConstant(operand));
  return evaluate(op, operands).front();
}

std::optional<Scalar> uniformValue(mlir::Value value) {
  if (auto full = value.getDefiningOp<FullOp>())
    return full.getValue().to(dtypeOf(value));
  auto type = llvm::cast<mlir::ShapedType>(value.getType());
  if (llvm::all_of(type.getShape(), [](int64_t size) { return size == 1; }) &&
      isConstant(value))
    return evaluateConstant(value).get(0);
  return std::nullopt;
}

mlir::Value copyBefore(mlir::Operation *user, mlir::Value value,
                       mlir::IRMapping &copies) {
  for (mlir::Operation *op : traceConstant(value, Through::Folding))
    if (!copies.contains(op->getResult(0)))
      mlir::OpBuilder(user).clone(*op, copies);
  return copies.lookup(value);
}

bool mentionsSymbols(mlir::Operation *op) {
  for (mlir::Type type : op->getResultTypes())
    if (!llvm::cast<mlir::ShapedType>(type).hasStaticShape())
      return true;
  return llvm::any_of(op->getAttrDictionary(), isSymbolic);
}

bool isExactCast(mlir::Operation *op) {
  if (!mlir::isa<CastOp>(op))
    return false;
  DType from = dtypeOf(op->getOperand(0)), to = dtypeOf(op->getResult(0));
  return (to == DType::F32 && bitWidth(from) < 32) ||
         (to == DType::I32 && isInteger(from) && bitWidth(from) <= 8);
}

} // namespace rlx
