#ifndef RLX_CODEGEN_KERNELSUMMARY_H
#define RLX_CODEGEN_KERNELSUMMARY_H

#include "dialect/Ops.h"
#include "target/Gpu.h"

namespace rlx {

/// What a profile says of a kernel besides its time.
struct KernelSummary {
  std::string node, ops;
  TensorType result;
  Dim flops, bytes;
  bool isInBody = false;
  /// The types that it multiplies, or that of its result if it does not.
  std::string precision;
  /// The name of the op that brings its loops, if any.
  std::string anchor;
  bool isShader = false;
};

KernelSummary summarize(KernelOp kernel, const std::optional<Gpu> &gpu = {});

} // namespace rlx

#endif // RLX_CODEGEN_KERNELSUMMARY_H
