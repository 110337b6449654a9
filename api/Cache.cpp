#include "api/Cache.h"

#include "api/CacheEntry.h"
#include "api/Files.h"
#include "dialect/saved/Canonical.h"
#include "ir/Fail.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <sys/resource.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace rlx {
namespace {

constexpr llvm::StringLiteral extension = ".rlxcache";
constexpr uint32_t defaultMegabytes = 4000;
/// Each store lists the folder, which has to stay quick.
constexpr size_t maxEntries = 1000;
/// No write pauses for this long, unless its process was killed.
constexpr std::chrono::hours longestWrite{1};

std::string variable(llvm::StringRef name) {
  return llvm::sys::Process::GetEnv(name).value_or("");
}

fs::path defaultFolder() {
  // The XDG specification has an empty or relative path ignored.
  if (fs::path base = variable("XDG_CACHE_HOME"); base.is_absolute())
    return base / "rlx";
  llvm::SmallString<128> home;
  if (!llvm::sys::path::home_directory(home) || home.empty())
    return {};
  return fs::path(home.c_str()) / ".cache" / "rlx";
}

/// Writing past this raises a signal.
uint64_t fileSizeLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

std::optional<Program> load(mlir::MLIRContext &context, const fs::path &path) {
  // An entry is code, which another user's must not pass for.
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path.string(), status) ||
      !is_regular_file(status) ||
      (status.getUser() != geteuid() && status.getUser() != 0))
    return std::nullopt;
  std::optional<Program> program = readEntry(context, path);
  if (std::error_code ignored; program)
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return program;
}

} // namespace

Cache::Cache() : folder(variable("RLX_CACHE_DIR")) {
  if (folder.empty())
    folder = defaultFolder();
  uint32_t megabytes = defaultMegabytes;
  if (std::string text = variable("RLX_CACHE_MB");
      !text.empty() && llvm::StringRef(text).trim().getAsInteger(10, megabytes))
    invalid("RLX_CACHE_MB should be a whole number of megabytes, found '{0}'",
            text);
  limitBytes = uint64_t{megabytes} * 1'000'000;
}

Program Cache::lookUp(mlir::ModuleOp module, const PipelineOptions &options,
                      llvm::function_ref<Program()> compile) const {
  std::optional<std::string> key;
  if (!folder.empty() && limitBytes > 0)
    key = entryKey(module, options);
  if (!key)
    return compile();
  fs::path path = folder / (*key + extension.str());
  if (std::optional<Program> program = load(*module.getContext(), path))
    return std::move(*program);
  Program program = compile();
  store(path, entryHead(*module.getContext(), path, program), program.weights);
  return program;
}

void Cache::store(const fs::path &path, llvm::StringRef head,
                  const Tensor &weights) const {
  uint64_t bytes = head.size() + weights.byteSize();
  if (bytes > std::min(limitBytes, fileSizeLimit()) ||
      llvm::sys::fs::create_directories(folder.string(), true,
                                        llvm::sys::fs::owner_all))
    return;
  makeRoom(bytes);
  try {
    writeFile(path, {head, bytesOf(weights)});
  } catch (const Error &) {
    return;
  }
  // Other processes may have filled the same room.
  makeRoom(0);
}

void Cache::makeRoom(uint64_t bytes) const {
  size_t count = 0;
  auto abandoned = fs::file_time_type::clock::now() - longestWrite;
  for (const File &file : files()) {
    std::error_code ignored;
    if (bytes + file.bytes > limitBytes || ++count > maxEntries ||
        (isStaged(file.path) && file.used < abandoned))
      fs::remove(file.path, ignored);
    else
      bytes += file.bytes;
  }
}

std::vector<Cache::File> Cache::files() const {
  std::vector<File> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (entry->path().extension() != extension.data() && !isStaged(*entry))
      continue;
    // Another process may have removed it since the listing.
    File file{entry->last_write_time(error), entry->file_size(error), *entry};
    if (!error)
      found.push_back(file);
  }
  std::ranges::sort(found, std::greater(), &File::used);
  return found;
}

} // namespace rlx
