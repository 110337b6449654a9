#ifndef RLX_CODEGEN_PIPELINE_H
#define RLX_CODEGEN_PIPELINE_H

#include "passes/Passes.h"
#include "passes/target/Passes.h"

namespace rlx {

struct PipelineOptions {
  Specialization variant;
  Optimizations optimizations;
  std::string cpu;
  bool winograd = true;
};

/// From a model to kernels whose tensors all have their places.
void addPlanningPasses(mlir::OpPassManager &manager,
                       const PipelineOptions &options);

/// From there to the LLVM dialect. The weights are left behind.
void addLoweringPasses(mlir::OpPassManager &manager,
                       const PipelineOptions &options);

/// Registers each pass and pipeline by name. It may be called again.
void registerAllPasses();

} // namespace rlx

#endif // RLX_CODEGEN_PIPELINE_H
