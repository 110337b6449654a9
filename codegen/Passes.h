#ifndef RLX_CODEGEN_PASSES_H
#define RLX_CODEGEN_PASSES_H

#include "codegen/Target.h"

#include "mlir/Pass/Pass.h"

namespace rlx {

/// The functions that generated code offers; runtime.h has their types.
constexpr llvm::StringLiteral sizesFunctionName = "rlx_sizes";
constexpr llvm::StringLiteral runFunctionName = "rlx_run";

std::unique_ptr<mlir::Pass> createWinograd(const TargetName &target = {},
                                           bool bf16 = false);
std::unique_ptr<mlir::Pass> createPack(const TargetName &target = {},
                                       bool bf16 = false);
std::unique_ptr<mlir::Pass>
createGenerateKernels(const TargetName &target = {});
std::unique_ptr<mlir::Pass> createLowerToLLVM();

} // namespace rlx

#endif // RLX_CODEGEN_PASSES_H
