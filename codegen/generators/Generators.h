// Each generator emits the stages of the kernels with one kind of anchor.

#ifndef RLX_CODEGEN_GENERATORS_GENERATORS_H
#define RLX_CODEGEN_GENERATORS_GENERATORS_H

#include "codegen/emitter/Kernel.h"

namespace rlx {

/// For a kernel with no anchor, or one whose anchor is to give `copied`.
void generateMap(Kernel &kernel, mlir::Value copied = {});
void generateReduce(Kernel &kernel, ReduceOp op);
void generateSoftmax(Kernel &kernel, SoftmaxOp op);
void generateNorm(Kernel &kernel, int64_t axis, Scalar epsilon, bool centred);
/// For a packed_matmul or a word_matmul.
void generateContraction(Kernel &kernel, mlir::Operation *op);
void generateAttention(Kernel &kernel, AttentionOp op);
void generateWinogradConv(Kernel &kernel, WinogradConvOp op);
void generateDepthwiseConv(Kernel &kernel, DepthwiseConvOp op);
void generatePool(Kernel &kernel, PoolOp op);
void generateCumulative(Kernel &kernel, CumulativeOp op);
void generateArgSort(Kernel &kernel, ArgSortOp op);
void generateScatter(Kernel &kernel, ScatterOp op);

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_GENERATORS_H
