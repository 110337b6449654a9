#ifndef RLX_PASSES_TARGET_GPUOPS_H
#define RLX_PASSES_TARGET_GPUOPS_H

#include "dialect/Ops.h"
#include "target/Gpu.h"

namespace rlx {

/// Whether `op`, or each op of a kernel, is for a shader. The others need
/// strings, a heap, libm or a CPU's layouts.
bool suitsGpu(mlir::Operation *op, const Gpu &gpu);

} // namespace rlx

#endif // RLX_PASSES_TARGET_GPUOPS_H
