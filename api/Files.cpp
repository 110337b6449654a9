#include "api/Files.h"

#include "ir/Fail.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <list>

namespace fs = std::filesystem;

namespace rlx {
namespace {

std::error_code writeAndClose(int descriptor,
                              llvm::ArrayRef<llvm::StringRef> parts) {
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/false);
  for (llvm::StringRef part : parts)
    stream << part;
  stream.flush();
  std::error_code error = stream.error();
  stream.clear_error();
  std::error_code closing = llvm::sys::fs::closeFile(descriptor);
  return error ? error : closing;
}

constexpr llvm::StringLiteral stagedPrefix = ".rlx-";

bool isWatchingSignals = false;

} // namespace

void StagedFile::removeOnSignals() {
  // LLVM installs its handlers with the first file, even for ignored signals.
  std::vector<int> ignored;
  for (int number = 1; number < NSIG; ++number)
    if (struct sigaction old{};
        sigaction(number, nullptr, &old) == 0 && old.sa_handler == SIG_IGN)
      ignored.push_back(number);
  llvm::sys::RemoveFileOnSignal("");
  for (int number : ignored)
    std::signal(number, SIG_IGN);
  isWatchingSignals = true;
}

StagedFile::~StagedFile() {
  if (std::error_code ignored; !temporary.empty())
    fs::remove(temporary, ignored);
}

void StagedFile::write(llvm::ArrayRef<llvm::StringRef> parts) {
  check(writeAndClose(open(), parts));
}

void StagedFile::commit() {
  std::error_code error;
  if (!temporary.empty())
    fs::rename(temporary, target, error);
  check(error);
  temporary.clear();
}

int StagedFile::open() {
  std::error_code error;
  int descriptor = -1;
  if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    check(llvm::sys::fs::openFileForWrite(path.string(), descriptor));
    return descriptor;
  }
  // A symbolic link stays one; the file behind it is replaced.
  target = fs::weakly_canonical(path, error);
  check(error);
  // Not createUniqueFile, which takes each % of the folder for a placeholder.
  llvm::SmallString<32> name;
  llvm::sys::fs::createUniquePath(stagedPrefix + "%%%%%%%%%%%%", name, false);
  fs::path fresh = target.parent_path() / name.c_str();
  if (isWatchingSignals)
    llvm::sys::RemoveFileOnSignal(fresh.string());
  check(llvm::sys::fs::openFileForWrite(fresh.string(), descriptor,
                                        llvm::sys::fs::CD_CreateNew));
  temporary = fresh;
  return descriptor;
}

void StagedFile::check(std::error_code error) const {
  if (error)
    invalid("cannot write '{0}': {1}", path.string(), error.message());
}

bool isStaged(const fs::path &path) {
  return path.filename().string().starts_with(stagedPrefix);
}

void writeFile(const fs::path &path, llvm::ArrayRef<llvm::StringRef> parts) {
  writeFiles({{path, parts}});
}

void writeFiles(std::initializer_list<FileContents> files) {
  std::list<StagedFile> staged;
  for (const FileContents &file : files)
    staged.emplace_back(file.path).write(file.parts);
  for (StagedFile &file : staged)
    file.commit();
}

std::string extensionOf(const fs::path &path) {
  return llvm::StringRef(path.extension().string()).lower();
}

void refuseForeignContent(llvm::StringRef bytes) {
  static constexpr std::pair<llvm::StringLiteral, llvm::StringLiteral> kinds[] =
      {{"version https://git-lfs",
        "a Git LFS pointer; fetch the real file with `git lfs pull`"},
       {"<!doctype html", "a web page; download the raw file"},
       {"<html", "a web page; download the raw file"},
       {"PK\x03\x04", "a zip archive, such as a PyTorch checkpoint or a .npz; "
                      "rlx reads ONNX models and .npy arrays"},
       {"\177ELF", "compiled code; only `rlx run` and `rlx bench` take that, "
                   "as a .so from `rlx compile`"},
       {"!<arch>\n", "a static library, which only a linker takes"},
       {"\x1f\x8b", "compressed with gzip; unpack it first"}};
  if (bytes.empty())
    invalid("the file is empty");
  for (auto [start, kind] : kinds)
    if (bytes.starts_with_insensitive(start))
      invalid("the file is {0}", kind);
}

} // namespace rlx
