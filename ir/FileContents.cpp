#include "ir/FileContents.h"

#include "ir/Fail.h"
#include "rlx/Tensor.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"

#include <mutex>
#include <set>
#include <sys/mman.h>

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

/// A copy on huge pages, which fill in a fraction of the time of small ones.
class CopiedFile : public llvm::MemoryBuffer {
public:
  CopiedFile(std::string name, uint64_t size)
      : name(std::move(name)),
        bytes(Tensor::uninitialized(DType::U8, {int64_t(size) + 1})) {}

  /// Takes what there is, if the file has become shorter.
  std::error_code read(int descriptor) {
    llvm::MutableArrayRef rest(static_cast<char *>(bytes.data()),
                               bytes.byteSize() - 1);
    for (size_t count = 1; count > 0; rest = rest.drop_front(count))
      if (llvm::Error error =
              fs::readNativeFile(descriptor, rest).moveInto(count))
        return llvm::errorToErrorCode(std::move(error));
    *rest.data() = 0;
    init(static_cast<char *>(bytes.data()), rest.data(), true);
    return {};
  }

  llvm::StringRef getBufferIdentifier() const override { return name; }
  BufferKind getBufferKind() const override { return MemoryBuffer_Malloc; }

private:
  std::string name;
  Tensor bytes;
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
  // Pipes, and the files of /proc, state no size.
  if (isSmall && is_regular_file(status) && status.getSize() > 0) {
    auto copy = std::make_unique<CopiedFile>(path.string(), status.getSize());
    check(copy->read(descriptor));
    return copy;
  }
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

void dropPages(llvm::StringRef mapped) {
  size_t page = llvm::sys::Process::getPageSizeEstimate();
  mapped = mapped.substr(
      llvm::offsetToAlignedAddr(mapped.data(), llvm::Align(page)));
  madvise(const_cast<char *>(mapped.data()),
          llvm::alignDown(mapped.size(), page), MADV_DONTNEED);
}

void checkUnchanged(const void *address) {
  MappedFile::check(static_cast<const char *>(address));
}

} // namespace rlx
