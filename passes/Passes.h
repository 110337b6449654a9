// The portable passes: their results are graphs that any CPU can take.

#ifndef RLX_PASSES_PASSES_H
#define RLX_PASSES_PASSES_H

#include "passes/ModelPass.h"

#include "mlir/Pass/PassManager.h"

namespace rlx {

#define GEN_PASS_DECL
#include "passes/Passes.h.inc"

/// A level, and the switches that override it.
struct Optimizations {
  unsigned level = 2;
  std::optional<bool> foldConstants;
  std::optional<bool> eliminateDeadCode;
};

void addPortablePasses(mlir::OpPassManager &manager,
                       const Optimizations &optimizations);

/// Registers the passes, and their pipeline as `rlx-optimize`.
void registerPortablePipeline();

} // namespace rlx

#endif // RLX_PASSES_PASSES_H
