// Whole-file writes, and errors that name the file.

#ifndef RLX_API_FILES_H
#define RLX_API_FILES_H

#include "ir/FileContents.h"
#include "ir/Limits.h"

#include "llvm/ADT/ArrayRef.h"

#include <filesystem>

namespace rlx {

/// New contents, in a temporary file until `commit`. llvm::writeToOutput would
/// install signal handlers in the caller's process, rename over devices, and
/// abort on a full disk.
class StagedFile {
public:
  explicit StagedFile(std::filesystem::path path) : path(std::move(path)) {}
  StagedFile(const StagedFile &) = delete;
  ~StagedFile();

  void write(llvm::ArrayRef<llvm::StringRef> parts);
  /// Where `write` has put the contents.
  std::string location() const { return temporary.empty() ? path : temporary; }
  void commit();

  /// For a program whose signals are rlx's to handle: one that ends it first
  /// removes the temporary files.
  static void removeOnSignals();

private:
  int open();
  void check(std::error_code error) const;

  std::filesystem::path path, target, temporary;
};

/// Whether the file has the name of a StagedFile's temporary one.
bool isStaged(const std::filesystem::path &path);

/// Replaces a file with the concatenated `parts`, whole or not at all.
void writeFile(const std::filesystem::path &path,
               llvm::ArrayRef<llvm::StringRef> parts);

struct FileContents {
  std::filesystem::path path;
  llvm::ArrayRef<llvm::StringRef> parts;
};

/// The same for files that belong together: none is replaced until all are
/// written.
void writeFiles(std::initializer_list<FileContents> files);

/// In lower case, with the dot.
std::string extensionOf(const std::filesystem::path &path);

/// Throws, saying what they are, if `bytes` are empty or of a kind that people
/// mistake for a model or a tensor.
void refuseForeignContent(llvm::StringRef bytes);

/// Runs `action`, and puts the file's name before any Error that it throws.
template <typename Action>
auto namingFile(const std::string &name, Action action) {
  try {
    return reportingOutOfMemory(action);
  } catch (const Error &error) {
    throw Error(error.kind(), name + ": " + error.what());
  }
}

} // namespace rlx

#endif // RLX_API_FILES_H
