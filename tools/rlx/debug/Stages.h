#ifndef RLX_TOOLS_RLX_DEBUG_STAGES_H
#define RLX_TOOLS_RLX_DEBUG_STAGES_H

#include "codegen/Pipeline.h"
#include "rlx/Graph.h"

#include <filesystem>

namespace rlx::cli {

/// What a model is along the pipeline. `Passes` is all that it ever is in MLIR.
enum class Stage : uint8_t {
  Imported,
  Optimized,
  Fused,
  Kernels,
  Llvm,
  Assembly,
  Spirv,
  Passes
};

/// A copy of `graph` at that stage, or in the LLVM dialect if it is past MLIR.
/// Each pass that changes the IR prints it to `trace`, if there is one.
Graph compileUntil(Stage stage, const Graph &graph,
                   const PipelineOptions &options,
                   llvm::raw_ostream *trace = nullptr);

/// Writes each shader as a .spv file, named like its kernel.
void writeShaders(const Graph &graph, const PipelineOptions &options,
                  const std::filesystem::path &folder);

/// Large weights are left out.
void printStage(Stage stage, const Graph &graph, const PipelineOptions &options,
                llvm::raw_ostream &out);

} // namespace rlx::cli

#endif // RLX_TOOLS_RLX_DEBUG_STAGES_H
