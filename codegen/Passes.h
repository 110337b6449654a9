#ifndef RLX_CODEGEN_PASSES_H
#define RLX_CODEGEN_PASSES_H

#include "passes/target/Passes.h"

namespace rlx {

/// The functions that generated code offers; runtime.h has their types.
constexpr llvm::StringLiteral sizesFunctionName = "rlx_sizes";
constexpr llvm::StringLiteral runFunctionName = "rlx_run";

#define GEN_PASS_DECL
#include "codegen/Passes.h.inc"

} // namespace rlx

#endif // RLX_CODEGEN_PASSES_H
