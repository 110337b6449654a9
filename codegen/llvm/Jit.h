#ifndef RLX_CODEGEN_LLVM_JIT_H
#define RLX_CODEGEN_LLVM_JIT_H

#include "target/Target.h"
#include "rlx/runtime.h"

#include "mlir/IR/BuiltinOps.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace rlx {

/// A model's entry points, loaded into this process.
struct LoadedCode {
  rlx_sizes_fn sizes;
  rlx_run_fn run;
  /// The functions live as long as this does.
  std::shared_ptr<void> owner;
};

/// From a module of the LLVM dialect.
std::unique_ptr<llvm::Module> toLLVMIR(mlir::ModuleOp source,
                                       const Target &target,
                                       llvm::LLVMContext &context);

std::string compileToObject(llvm::Module &module, const Target &target);

/// Compiles a module of the LLVM dialect, on up to `threads` threads.
std::vector<std::string>
compileToObjects(mlir::ModuleOp source, const Target &target, unsigned threads);

LoadedCode loadCode(llvm::ArrayRef<std::string> objects);

} // namespace rlx

#endif // RLX_CODEGEN_LLVM_JIT_H
