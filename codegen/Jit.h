#ifndef RLX_CODEGEN_JIT_H
#define RLX_CODEGEN_JIT_H

#include "codegen/Target.h"
#include "rlx/runtime.h"

#include "mlir/IR/BuiltinOps.h"

namespace rlx {

/// A model's entry points, loaded into this process.
struct LoadedCode {
  rlx_sizes_fn sizes;
  rlx_run_fn run;
  /// The functions live as long as this does.
  std::shared_ptr<void> owner;
};

/// Compiles a module of the LLVM dialect, on up to `threads` threads.
LoadedCode loadCode(mlir::ModuleOp module, const Target &target,
                    unsigned threads);

} // namespace rlx

#endif // RLX_CODEGEN_JIT_H
