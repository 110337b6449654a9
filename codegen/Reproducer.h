// Files from which `rlx-opt --run-reproducer` repeats an internal error.

#ifndef RLX_CODEGEN_REPRODUCER_H
#define RLX_CODEGEN_REPRODUCER_H

#include "codegen/Pipeline.h"
#include "rlx/Error.h"

#include "mlir/IR/BuiltinOps.h"

namespace rlx {

using AddPasses = llvm::function_ref<void(mlir::OpPassManager &)>;

/// Saves `model` with the passes that failed on it, and returns `error` with
/// the command that replays them. `model` is left as it is.
Error withReproducer(const Error &error, mlir::ModuleOp model,
                     AddPasses addPasses);

/// Runs `action`, which applies those passes to a copy of `model`. Nothing else
/// happens unless it throws an internal error.
auto reproducibly(mlir::ModuleOp model, AddPasses addPasses, auto action) {
  try {
    return action();
  } catch (const Error &error) {
    if (error.kind() != Error::Kind::Internal)
      throw;
    throw withReproducer(error, model, addPasses);
  }
}

/// All that a compilation does, LLVM's part included.
void addReplayPasses(mlir::OpPassManager &manager,
                     const PipelineOptions &options);

/// The same as above, for an `action` that compiles a copy of `model`.
auto reproducibly(mlir::ModuleOp model, const PipelineOptions &options,
                  auto action) {
  return reproducibly(
      model,
      [&](mlir::OpPassManager &manager) { addReplayPasses(manager, options); },
      action);
}

} // namespace rlx

#endif // RLX_CODEGEN_REPRODUCER_H
