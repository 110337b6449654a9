#include "passes/Constants.h"

#include "dialect/evaluator/Evaluator.h"

namespace rlx {

static bool mentionsSymbols(mlir::NamedAttribute attribute) {
  if (auto dims = llvm::dyn_cast<DimsAttr>(attribute.getValue()))
    return !isStatic(dims.getValue());
  if (auto window = llvm::dyn_cast<WindowAttr>(attribute.getValue()))
    return !isStatic(window.getValue().padBefore) ||
           !isStatic(window.getValue().padAfter);
  return false;
}

bool mentionsSymbols(mlir::Operation *op) {
  for (mlir::Type type : op->getResultTypes())
    if (!llvm::cast<mlir::ShapedType>(type).hasStaticShape())
      return true;
  return llvm::any_of(op->getAttrDictionary(), [](auto attribute) {
    return mentionsSymbols(attribute);
  });
}

mlir::Operation *constantSource(mlir::Value value) {
  // Keeps the passes linear on long chains.
  constexpr int maxViews = 8;
  for (int views = 0; views <= maxViews; ++views) {
    auto op = value.getDefiningOp<ShapeRuleOp>();
    if (!op || mentionsSymbols(op))
      return nullptr;
    if (op->getNumOperands() == 0)
      return op;
    if (!op->hasTrait<trait::Rearranging>())
      return nullptr;
    value = op->getOperand(0);
  }
  return nullptr;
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
      constantSource(value))
    return evaluateConstant(value).get(0);
  return std::nullopt;
}

} // namespace rlx
