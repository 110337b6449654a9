// The two functions of a compiled model that runtime.h describes.

#ifndef RLX_CODEGEN_ENTRY_ENTRYPOINTS_H
#define RLX_CODEGEN_ENTRY_ENTRYPOINTS_H

#include "codegen/emitter/Kernel.h"

namespace rlx {

/// What was generated for each routine of a schedule.
using Stages = std::vector<std::vector<Stage>>;

/// Each adds its function ahead of `before`.
void emitSizes(mlir::Operation *before, const Schedule &schedule,
               const Stages &stages);
void emitRun(mlir::Operation *before, const Schedule &schedule,
             const Stages &stages);

} // namespace rlx

#endif // RLX_CODEGEN_ENTRY_ENTRYPOINTS_H
