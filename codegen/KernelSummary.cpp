#include "codegen/KernelSummary.h"
#include "dialect/Model.h"

#include "llvm/ADT/StringExtras.h"

namespace rlx {
namespace {

/// The multiplications and additions of an op that sums products.
Dim flopsOf(mlir::Operation &op) {
  if (mlir::isa<PackedMatmulOp, DepthwiseConvOp>(op))
    return 2 * product(shapeOf(op.getResult(0))) *
           shapeOf(op.getOperand(1)).end()[-2];
  // As many as a direct conv would take.
  if (mlir::isa<WinogradConvOp>(op))
    return 18 * product(shapeOf(op.getResult(0))) *
           shapeOf(op.getOperand(0)).back();
  if (auto attention = mlir::dyn_cast<AttentionOp>(op)) {
    Shape key = shapeOf(attention.getKey()), rows = shapeOf(attention);
    Dim perKey = key.back() + std::exchange(rows.back(), 1);
    return 2 * product(rows) * key.end()[-2] * perKey;
  }
  return 0;
}

} // namespace

KernelSummary summarize(KernelOp kernel) {
  KernelSummary summary{describe(kernel.getLoc()), "",
                        typeOf(kernel.getResult(0))};
  std::vector<llvm::StringRef> names;
  for (mlir::Operation &op : kernel.getBody()->without_terminator()) {
    if (!op.hasTrait<trait::View>())
      names.push_back(op.getName().stripDialect());
    summary.flops = summary.flops + flopsOf(op);
  }
  summary.isInBody = kernel->getParentOfType<mlir::func::FuncOp>().isPrivate();
  summary.ops = names.empty() ? "copy" : llvm::join(names, " ");
  for (mlir::Value tensor :
       llvm::concat<mlir::Value>(kernel.getOperands(), kernel.getResults()))
    summary.bytes = summary.bytes + product(shapeOf(tensor)) *
                                        int64_t(byteSize(dtypeOf(tensor)));
  summary.precision = name(summary.result.dtype);
  return summary;
}

} // namespace rlx
