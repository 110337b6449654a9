// Each of these adds the shaders of a kernel with one kind of anchor.

#ifndef RLX_CODEGEN_GPU_GENERATORS_H
#define RLX_CODEGEN_GPU_GENERATORS_H

#include "codegen/gpu/Dispatch.h"

namespace rlx {

/// For any kernel that `suitsGpu`.
void generateShaders(Kernel &kernel);

/// For a kernel with no anchor, or one whose anchor is to give `copied`.
void shadeMap(Kernel &kernel, mlir::Value copied = {});

void shade(Kernel &kernel, ArgSortOp op);
void shade(Kernel &kernel, AttentionOp op);
void shade(Kernel &kernel, CumulativeOp op);
void shade(Kernel &kernel, DepthwiseConvOp op);
void shade(Kernel &kernel, LayerNormOp op);
void shade(Kernel &kernel, MatmulOp op);
void shade(Kernel &kernel, PackedMatmulOp op);
void shade(Kernel &kernel, PoolOp op);
void shade(Kernel &kernel, ReduceOp op);
void shade(Kernel &kernel, RmsNormOp op);
void shade(Kernel &kernel, ScatterOp op);
void shade(Kernel &kernel, SoftmaxOp op);
void shade(Kernel &kernel, SpanAttentionOp op);

} // namespace rlx

#endif // RLX_CODEGEN_GPU_GENERATORS_H
