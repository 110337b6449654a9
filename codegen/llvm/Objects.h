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

/// Cuts a module of generated functions into pieces, for so many `cpus`. Other
/// threads compile each one while this one goes on to `lower` the next.
std::vector<std::string>
compileInPieces(mlir::ModuleOp source, const Target &target, unsigned cpus,
                llvm::function_ref<void(mlir::ModuleOp)> lower);

} // namespace rlx

#endif // RLX_CODEGEN_LLVM_OBJECTS_H
