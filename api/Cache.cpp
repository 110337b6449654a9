#include "api/Cache.h"

#include "api/CacheEntry.h"
#include "api/Files.h"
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

fs::path Cache::pathOf(const std::string &key) const {
  return folder / (key + extension.str());
}

std::optional<CacheEntry> Cache::find(const std::string &key) const {
  fs::path path = pathOf(key);
  // An entry is code, which another user's must not pass for.
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path.string(), status) ||
      !is_regular_file(status) ||
      (status.getUser() != geteuid() && status.getUser() != 0))
    return std::nullopt;
  std::optional<CacheEntry> entry = CacheEntry::read(path);
  if (std::error_code ignored; entry)
    fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return entry;
}

bool Cache::store(const std::string &key, const CacheEntry &entry) const {
  std::string head;
  std::vector<llvm::StringRef> parts = entry.encode(pathOf(key), head);
  uint64_t bytes = 0;
  for (llvm::StringRef part : parts)
    bytes += part.size();
  if (bytes > std::min(limitBytes, fileSizeLimit()) ||
      llvm::sys::fs::create_directories(folder.string(), true,
                                        llvm::sys::fs::owner_all))
    return false;
  makeRoom(bytes);
  try {
    writeFile(pathOf(key), parts);
  } catch (const Error &) {
    return false;
  }
  // Other processes may have filled the same room.
  makeRoom(0);
  return true;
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
