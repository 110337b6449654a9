#ifndef RLX_CODEGEN_PROGRAM_H
#define RLX_CODEGEN_PROGRAM_H

#include "codegen/Aliasing.h"
#include "codegen/KernelSummary.h"
#include "codegen/Pipeline.h"
#include "codegen/WeightImage.h"
#include "dialect/Model.h"
#include "rlx/Tensor.h"

namespace rlx {

/// One variant of a model as native code, with all that running it takes. It
/// holds on to no MLIR.
struct Program {
  /// Object files, for `loadCode`.
  std::vector<std::string> objects;
  Tensor weights;
  std::vector<WeightSpan> weightSpans;
  /// In the order that the code expects their values.
  std::vector<SymbolSource> symbols;
  /// The symbols that follow those, and that the code sets itself.
  std::vector<std::string> dataSymbols;
  size_t bufferCount = 0;
  /// In the order that the code numbers them, with the node in each subject.
  std::vector<Condition> guards;
  /// Whether the outputs' shapes rest on a bet that only a run can check.
  bool betsLate = false;
  std::vector<KernelSummary> kernels;
  Aliasing aliasing;

  /// Consumes `module`, which must be alone in its context.
  static Program compile(mlir::ModuleOp module, const PipelineOptions &options);
  /// The same without the objects: `finish` finds `module` in the LLVM dialect,
  /// and is the compiler's last step.
  static Program
  lower(mlir::ModuleOp module, const PipelineOptions &options,
        llvm::function_ref<void(Program &, const Target &)> finish);
};

} // namespace rlx

#endif // RLX_CODEGEN_PROGRAM_H
