#include "passes/target/GpuOps.h"

namespace rlx {

/// A shader sorts by comparing each element with all of its line.
static constexpr int64_t longestSortedLine = 2048;

static bool computes(Function function, DType dtype, const Gpu &gpu) {
  using enum Function;
  if (!isFloat(dtype))
    return true;
  // In f32, these take some steps in f64.
  if (llvm::is_contained({Sin, Cos, Tan, Pow}, function))
    return dtype != DType::F64 && gpu.has(DType::F64);
  return dtype != DType::F64 ||
         !llvm::is_contained({Erf, Gelu, Sinh, Cosh, ArcSin, ArcCos, ArcTan,
                              ArcSinh, ArcCosh, ArcTanh},
                             function);
}

bool suitsGpu(mlir::Operation *op, const Gpu &gpu) {
  if (auto kernel = mlir::dyn_cast<KernelOp>(op))
    return llvm::all_of(*kernel.getBody(), [&](mlir::Operation &member) {
      return suitsGpu(&member, gpu);
    });
  if (auto elementwise = mlir::dyn_cast<ElementwiseOp>(op))
    return computes(elementwise.getFunction(), dtypeOf(op->getOperand(0)), gpu);
  if (auto sort = mlir::dyn_cast<ArgSortOp>(op))
    return (longestSortedLine - shapeOf(sort.getInput())[sort.getAxis()])
        .isNonNegative();
  return !mlir::isa<AnchorOp>(op) ||
         mlir::isa<AttentionOp, CumulativeOp, DepthwiseConvOp, LayerNormOp,
                   MatmulOp, PackedMatmulOp, PoolOp, ReduceOp, RmsNormOp,
                   ScatterOp, SoftmaxOp, SpanAttentionOp>(op);
}

} // namespace rlx
