#include "ir/FileContents.h"

#include "ir/Fail.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

#include <mutex>
#include <set>

namespace rlx {
namespace {

namespace fs = llvm::sys::fs;

/// Copying this much takes a small part of a compile.
constexpr uint64_t maxCopiedBytes = 64 << 20;
/// That of the weights in a .rlx file.
constexpr uint64_t alignment = 64;

/// Keeps its file open, which follows it through a rename or a removal.
class MappedFile : public llvm::MemoryBuffer {
public:
  MappedFile(std::unique_ptr<MemoryBuffer> pages, int descriptor,
             const fs::file_status &status)
      : pages(std::move(pages)), descriptor(descriptor), first(status) {
    init(this->pages->getBufferStart(), this->pages->getBufferEnd(), false);
    std::scoped_lock lock(live().mutex);
    live().files.insert(this);
  }
  ~MappedFile() override {
    std::scoped_lock lock(live().mutex);
    live().files.erase(this);
    std::ignore = fs::closeFile(descriptor);
  }

  llvm::StringRef getBufferIdentifier() const override {
    return pages->getBufferIdentifier();
  }
  BufferKind getBufferKind() const override { return pages->getBufferKind(); }

  static void check(const char *address) {
    std::scoped_lock lock(live().mutex);
    for (const MappedFile *file : live().files)
      if (file->getBufferStart() <= address && address < file->getBufferEnd() &&
          file->hasChanged())
        invalid("the weights in '{0}' were overwritten while the model was in "
                "use; load it again",
                file->getBufferIdentifier());
  }

private:
  struct Live {
    std::mutex mutex;
    std::set<const MappedFile *> files;
  };
  /// Never destroyed, as a model may outlive any static.
  static Live &live() {
    static auto *all = new Live;
    return *all;
  }

  bool hasChanged() const {
    fs::file_status now;
    return !fs::status(descriptor, now) &&
           (now.getSize() != first.getSize() ||
            now.getLastModificationTime() != first.getLastModificationTime());
  }

  std::unique_ptr<MemoryBuffer> pages;
  int descriptor;
  fs::file_status first;
};

} // namespace

std::unique_ptr<llvm::MemoryBuffer>
readFile(const std::filesystem::path &path) {
  auto check = [&](std::error_code error) {
    if (error)
      invalid("cannot read '{0}': {1}", path.string(), error.message());
  };
  int descriptor = -1;
  check(fs::openFileForRead(path.string(), descriptor));
  llvm::scope_exit close([&] { std::ignore = fs::closeFile(descriptor); });
  fs::file_status status;
  check(fs::status(descriptor, status));
  bool isSmall = status.getSize() <= maxCopiedBytes;
  auto buffer = llvm::MemoryBuffer::getOpenFile(
      descriptor, path.string(), /*FileSize=*/-1,
      /*RequiresNullTerminator=*/isSmall, /*IsVolatile=*/isSmall,
      llvm::Align(alignment));
  check(buffer.getError());
  if (isSmall)
    return std::move(*buffer);
  close.release();
  return std::make_unique<MappedFile>(std::move(*buffer), descriptor, status);
}

void checkUnchanged(const void *address) {
  MappedFile::check(static_cast<const char *>(address));
}

} // namespace rlx
