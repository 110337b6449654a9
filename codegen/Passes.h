#ifndef RLX_CODEGEN_PASSES_H
#define RLX_CODEGEN_PASSES_H

#include "mlir/Pass/Pass.h"

namespace rlx {

/// The functions that generated code offers; runtime.h has their types.
constexpr llvm::StringLiteral sizesFunctionName = "rlx_sizes";
constexpr llvm::StringLiteral runFunctionName = "rlx_run";

std::unique_ptr<mlir::Pass> createWinograd(const std::string &cpu = {});
std::unique_ptr<mlir::Pass> createPack(const std::string &cpu = {});
std::unique_ptr<mlir::Pass> createGenerateKernels(const std::string &cpu = {});
std::unique_ptr<mlir::Pass> createLowerToLLVM();

} // namespace rlx

#endif // RLX_CODEGEN_PASSES_H
