#include "codegen/KernelSummary.h"
#include "dialect/Model.h"
#include "passes/target/GpuOps.h"
#include "passes/target/MemoryPlan.h"

#include "llvm/ADT/StringExtras.h"

namespace rlx {
namespace {

Dim flopsOf(mlir::Operation &op) {
  auto anchor = mlir::dyn_cast<AnchorOp>(op);
  return anchor ? anchor.flops() : 0;
}

/// What `op` multiplies, such as "u8*i8", or nothing if it is no product.
std::string precisionOf(mlir::Operation &op) {
  if (flopsOf(op) == 0)
    return {};
  // A depthwise conv widens its input as it reads.
  mlir::Value input = op.getOperand(0);
  while (input.getDefiningOp() && mlir::isa<DepthwiseConvOp>(op) &&
         (input.getDefiningOp()->getNumOperands() == 1 ||
          input.getDefiningOp<DequantizeOp>()))
    input = input.getDefiningOp()->getOperand(0);
  std::string left(name(dtypeOf(input)));
  auto words = mlir::dyn_cast<WordMatmulOp>(op);
  return words && words.getBits() < 16
             ? left + "*i" + std::to_string(words.getBits())
             : left;
}

} // namespace

KernelSummary summarize(KernelOp kernel, const std::optional<Gpu> &gpu) {
  KernelSummary summary{describe(kernel.getLoc()), "",
                        typeOf(kernel.getResult(0))};
  std::vector<llvm::StringRef> names;
  for (mlir::Operation &op : kernel.getBody()->without_terminator()) {
    if (!op.hasTrait<trait::View>())
      names.push_back(op.getName().stripDialect());
    if (mlir::isa<AnchorOp>(op))
      summary.anchor = names.back();
    summary.flops = summary.flops + flopsOf(op);
    summary.precision += precisionOf(op);
  }
  summary.isInBody = kernel->getParentOfType<mlir::func::FuncOp>().isPrivate();
  summary.ops = names.empty() ? "copy" : llvm::join(names, " ");
  for (mlir::Value tensor :
       llvm::concat<mlir::Value>(kernel.getOperands(), kernel.getResults()))
    summary.bytes = summary.bytes + bytesOf(typeOf(tensor));
  if (summary.precision.empty())
    summary.precision = name(summary.result.dtype);
  summary.isShader = gpu && suitsGpu(kernel, *gpu);
  return summary;
}

} // namespace rlx
