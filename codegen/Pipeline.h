#ifndef RLX_CODEGEN_PIPELINE_H
#define RLX_CODEGEN_PIPELINE_H

#include "passes/Passes.h"
#include "passes/target/Passes.h"
#include "target/Target.h"

#include <map>
#include <set>

namespace rlx {

/// What one variant of a model is compiled for.
struct Specialization {
  std::map<std::string, int64_t> dims;
  /// The inputs that have a default, but are fed.
  std::set<std::string> fed;
  /// The text of sizes that are 1 wherever they broadcast.
  std::set<std::string> ones;

  bool operator==(const Specialization &) const = default;
};

struct PipelineOptions {
  Specialization variant;
  Optimizations optimizations;
  TargetName target;
  bool winograd = true;
  /// Whether products take bf16 operands, if the target has that instruction.
  bool bf16 = false;
};

/// From a model to one variant. It comes first, so that pinned sizes and unfed
/// defaults fold like any constant.
void addSpecializingPass(mlir::OpPassManager &manager,
                         const PipelineOptions &options);

/// From there to kernels whose tensors all have their places.
void addPlanningPasses(mlir::OpPassManager &manager,
                       const PipelineOptions &options);

/// From there to loops over vectors. The weights are left behind.
void addGeneratingPass(mlir::OpPassManager &manager,
                       const PipelineOptions &options);

/// The same, and on to the LLVM dialect.
void addLoweringPasses(mlir::OpPassManager &manager,
                       const PipelineOptions &options);

/// Registers each pass and pipeline by name. It may be called again.
void registerAllPasses();

} // namespace rlx

#endif // RLX_CODEGEN_PIPELINE_H
