// Whose fault a failure is. The stage decides that, not the place that throws:
// what a user can get wrong shows by the end of rlx-specialize, and from there
// on all but a stated limit is a bug in rlx.

#ifndef RLX_CODEGEN_BLAME_H
#define RLX_CODEGEN_BLAME_H

#include "codegen/Pipeline.h"

#include "mlir/IR/BuiltinOps.h"

namespace rlx {

/// Throws unless the target exists, and `module` is a model that has not been
/// through planning. Nothing checks that a place made elsewhere is sound.
void checkCompilable(mlir::ModuleOp module, const PipelineOptions &options);

/// Runs `action`, which works on `module`. Its failure is an internal error
/// unless it is a PastLimit, or `module` came with ops that a user's own
/// pipeline has fitted to some CPU, for which no check can vouch.
void blameCompiler(mlir::ModuleOp module, llvm::function_ref<void()> action);

} // namespace rlx

#endif // RLX_CODEGEN_BLAME_H
