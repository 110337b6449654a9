// The two functions of a compiled model that runtime.h describes.

#ifndef RLX_CODEGEN_ENTRYPOINTS_H
#define RLX_CODEGEN_ENTRYPOINTS_H

#include "codegen/Kernel.h"

namespace rlx {

/// Each kernel of a model, in order, with the stages that were made for it.
using Schedule = std::vector<std::pair<KernelOp, llvm::ArrayRef<Stage>>>;

/// Adds both functions beside `model`.
void emitEntryPoints(mlir::func::FuncOp model, const Schedule &schedule,
                     size_t symbolCount);

} // namespace rlx

#endif // RLX_CODEGEN_ENTRYPOINTS_H
