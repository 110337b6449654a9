#include "passes/target/StridedConstant.h"

namespace rlx {

std::optional<StridedConstant> StridedConstant::of(mlir::Value value) {
  llvm::SmallVector<mlir::Operation *> chain;
  mlir::Operation *op = value.getDefiningOp();
  for (; op && op->hasTrait<trait::Rearranging>();
       op = op->getOperand(0).getDefiningOp())
    chain.push_back(op);
  auto constant = mlir::dyn_cast_if_present<ConstantOp>(op);
  if (!constant || constant.getValue().empty())
    return std::nullopt;
  StridedView view(constant.getValue().size());
  if (view.reshape(shapeOf(constant)) &&
      llvm::all_of(llvm::reverse(chain),
                   [&](mlir::Operation *step) { return view.follow(step); }))
    return StridedConstant{constant, view};
  return std::nullopt;
}

bool isWeights(mlir::Operation *op) {
  if (mlir::isa<PackOp, WinogradPackOp>(op))
    return StridedConstant::of(op->getOperand(0)).has_value();
  return mlir::isa<ConstantOp>(op);
}

} // namespace rlx
