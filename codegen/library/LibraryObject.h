#ifndef RLX_CODEGEN_LIBRARY_LIBRARYOBJECT_H
#define RLX_CODEGEN_LIBRARY_LIBRARYOBJECT_H

#include "codegen/KernelSummary.h"
#include "codegen/Pipeline.h"
#include "rlx/Tensor.h"

namespace rlx {

/// A model and the runtime as one ELF object file, which is `head` and then the
/// weights, and the C header for it.
struct LibraryObject {
  std::string head;
  Tensor weights;
  std::string header;
  /// Whether it calls RE2, and so the C++ library.
  bool needsRe2 = false;
  std::vector<KernelSummary> kernels;

  /// Consumes `module`. Each of `symbols` names the function that gives the
  /// rlx_model, and the header declares the first; all else is local.
  static LibraryObject compile(mlir::ModuleOp module,
                               const PipelineOptions &options,
                               llvm::ArrayRef<std::string> symbols);
};

} // namespace rlx

#endif // RLX_CODEGEN_LIBRARY_LIBRARYOBJECT_H
