// The name and the contents of one file of the cache. Only the build that wrote
// an entry finds it, so the format has no version.

#ifndef RLX_API_CACHEENTRY_H
#define RLX_API_CACHEENTRY_H

#include "codegen/Program.h"

#include <filesystem>

namespace rlx {

/// A hash of all that the compiled program depends on. There is none if rlx was
/// linked without a build ID.
std::optional<std::string> entryKey(mlir::ModuleOp module,
                                    const PipelineOptions &options);

/// An entry is this, and then the weights. Here and below, `context` has the
/// rlx dialect, and is left with a few more attributes.
std::string entryHead(mlir::MLIRContext &context,
                      const std::filesystem::path &path,
                      const Program &program);

/// Gives nothing unless the file is as it was written, under the same name.
std::optional<Program> readEntry(mlir::MLIRContext &context,
                                 const std::filesystem::path &path);

} // namespace rlx

#endif // RLX_API_CACHEENTRY_H
