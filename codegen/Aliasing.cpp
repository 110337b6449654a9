#include "codegen/Aliasing.h"

#include "dialect/Kernels.h"

namespace rlx {

/// Whether `op` leaves each element where it is, given that it keeps the size.
static bool keepsPlaces(mlir::Operation *op) {
  auto pad = mlir::dyn_cast<PadOp>(op);
  return mlir::isa<ReshapeOp>(op) ||
         (pad && pad.getBefore() == Shape(rankOf(pad), 0) &&
          llvm::all_of(pad.getAfter(), std::mem_fn(&Dim::isNonNegative)));
}

std::optional<unsigned> updatedOperand(KernelOp kernel) {
  auto scatter =
      mlir::dyn_cast_if_present<ScatterOp>(anchorOf(kernel).getOperation());
  if (!scatter)
    return std::nullopt;
  mlir::Value source = scatter.getInput();
  while (source.hasOneUse() && source.getDefiningOp() &&
         keepsPlaces(source.getDefiningOp()))
    source = source.getDefiningOp()->getOperand(0);
  auto argument = mlir::dyn_cast<mlir::BlockArgument>(source);
  if (!argument || !argument.hasOneUse())
    return std::nullopt;
  return argument.getArgNumber();
}

Aliasing Aliasing::of(mlir::func::FuncOp model) {
  Aliasing found{std::vector<int64_t>(model.getNumArguments())};
  llvm::DenseMap<mlir::Value, int64_t> written;
  // Each op has two moments: an update reads at the first, and all else happens
  // at the second.
  int64_t now = 0;
  for (mlir::Operation &op : model.front().without_terminator()) {
    now += 2;
    auto kernel = mlir::dyn_cast<KernelOp>(op);
    bool isOutput = kernel && llvm::is_contained(kernel->getUsers(),
                                                 model.front().getTerminator());
    std::optional updated = isOutput ? updatedOperand(kernel) : std::nullopt;
    int64_t start = now;
    for (auto [number, operand] : llvm::enumerate(op.getOperands()))
      if (auto input = mlir::dyn_cast<mlir::BlockArgument>(operand))
        found.lastReads[input.getArgNumber()] = std::max(
            found.lastReads[input.getArgNumber()], now - (updated == number));
      else if (mlir::isa<CatOp>(op))
        start = std::min(start, written.lookup(operand));
    for (mlir::Value result : op.getResults())
      written[result] = start;
  }
  for (mlir::Value output : model.front().getTerminator()->getOperands())
    found.firstWrites.push_back(written.lookup(output));
  return found;
}

} // namespace rlx
