// The name and the contents of one file of the cache. Only the build that wrote
// an entry finds it, so the format has no version.

#ifndef RLX_API_CACHEENTRY_H
#define RLX_API_CACHEENTRY_H

#include "api/Cases.h"
#include "codegen/Description.h"

#include <filesystem>

namespace rlx {

/// A hash of all that a compiled program depends on. There is none if rlx was
/// linked without a build ID.
std::optional<std::string> entryKey(mlir::ModuleOp module,
                                    const PipelineOptions &options);
/// The same for the usual case of an ONNX model, which need not be imported.
std::optional<std::string> entryKey(const OnnxModel &model, Pinner pin,
                                    const PipelineOptions &options);

struct CacheEntry {
  Program program;
  Interface interface;
  // These two are for the usual case of an ONNX model.
  Outline outline;
  /// The model's bytes, if another case may need them.
  std::shared_ptr<llvm::MemoryBuffer> source;

  /// The parts of the file, some of which point into `head`.
  std::vector<llvm::StringRef> encode(const std::filesystem::path &path,
                                      std::string &head) const;

  /// Maps the weights and the source. Gives nothing unless the file is as it
  /// was written, under the same name.
  static std::optional<CacheEntry> read(const std::filesystem::path &path);
};

} // namespace rlx

#endif // RLX_API_CACHEENTRY_H
