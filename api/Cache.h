// Compiled programs on disk; docs/cache.md says what users may rely on. A fault
// of the disk or of an entry never throws: it only costs a compile.

#ifndef RLX_API_CACHE_H
#define RLX_API_CACHE_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <filesystem>
#include <vector>

namespace mlir {
class ModuleOp;
} // namespace mlir

namespace rlx {

struct PipelineOptions;
struct Program;
class Tensor;

class Cache {
public:
  /// The one that the environment names. Throws if its limit is not a number.
  Cache();

  /// What `Program::compile` gives for `module`. On a miss it calls `compile`,
  /// and keeps the result.
  Program lookUp(mlir::ModuleOp module, const PipelineOptions &options,
                 llvm::function_ref<Program()> compile) const;

  struct File {
    std::filesystem::file_time_type used;
    uint64_t bytes;
    std::filesystem::path path;
  };
  /// The entries, and the files of unfinished writes. The newest comes first.
  std::vector<File> files() const;

  /// Empty if the user has no home.
  std::filesystem::path folder;
  uint64_t limitBytes;

private:
  void store(const std::filesystem::path &path, llvm::StringRef head,
             const Tensor &weights) const;
  void makeRoom(uint64_t bytes) const;
};

} // namespace rlx

#endif // RLX_API_CACHE_H
