#include "passes/StridedConstant.h"

#include "dialect/Weights.h"

namespace rlx {

/// Where the result of a trace finds its elements in its source.
static std::optional<StridedView>
viewOfStored(llvm::ArrayRef<mlir::Operation *> trace) {
  auto source = trace.empty() ? nullptr : mlir::dyn_cast<ConstantOp>(trace[0]);
  if (!source)
    return std::nullopt;
  StridedView view(source.getValue().size());
  if (view.reshape(shapeOf(source)) &&
      llvm::all_of(trace.drop_front(), [&](mlir::Operation *op) {
        return isExactCast(op) || view.follow(op);
      }))
    return view;
  return std::nullopt;
}

std::optional<StridedConstant> StridedConstant::of(mlir::Value value,
                                                   Through through) {
  llvm::SmallVector<mlir::Operation *> trace = traceConstant(value, through);
  if (std::optional<StridedView> view = viewOfStored(trace))
    return StridedConstant{constantOf(trace[0]->getResult(0)), *view};
  auto full = trace.empty() ? nullptr : mlir::dyn_cast<FullOp>(trace[0]);
  if (!full || through != Through::Spreading)
    return std::nullopt;
  return uniform(full.getValue().to(dtypeOf(full)).as<double>(),
                 shapeOf(value));
}

std::optional<StridedConstant> StridedConstant::uniform(double value,
                                                        const Shape &shape) {
  StridedView view(1);
  if (view.reshape(Shape(shape.size(), 1)) && view.expand(shape))
    return StridedConstant{Tensor::from<double>({}, {value}), view};
  return std::nullopt;
}

bool StridedConstant::isEverywhere(double value) const {
  return llvm::all_of(llvm::seq(values.size()),
                      [&](int64_t offset) { return at(offset) == value; });
}

bool isWeights(mlir::Operation *op) {
  if (mlir::isa<PackOp, WinogradPackOp>(op))
    return viewOfStored(traceConstant(op->getOperand(0))).has_value();
  return mlir::isa<ConstantOp>(op);
}

Recipe recipeOf(mlir::Value value) {
  llvm::SmallVector<mlir::Operation *> ops = traceConstant(value);
  if (mlir::Operation *pack = value.getDefiningOp();
      ops.empty() && pack && isWeights(pack)) {
    ops = traceConstant(pack->getOperand(0));
    ops.push_back(pack);
  }
  // Names, attributes and types are uniqued, so their addresses stand for them.
  Recipe recipe;
  for (mlir::Operation *op : ops)
    llvm::append_values(recipe, op->getName().getAsOpaquePointer(),
                        op->getPropertiesAsAttribute().getAsOpaquePointer(),
                        op->getResult(0).getType().getAsOpaquePointer());
  return recipe;
}

} // namespace rlx
