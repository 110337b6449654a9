// From the LLVM dialect to object files.

#ifndef RLX_CODEGEN_LLVM_OBJECTS_H
#define RLX_CODEGEN_LLVM_OBJECTS_H

#include "target/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace rlx {

/// From a module of the LLVM dialect.
std::unique_ptr<llvm::Module> toLLVMIR(mlir::ModuleOp source,
                                       const Target &target,
                                       llvm::LLVMContext &context);

std::string compileToObject(llvm::Module &module, const Target &target);

/// Compiles a module of the LLVM dialect, on up to `threads` threads.
std::vector<std::string>
compileToObjects(mlir::ModuleOp source, const Target &target, unsigned threads);

} // namespace rlx

#endif // RLX_CODEGEN_LLVM_OBJECTS_H
