// Compiled programs on disk; docs/cache.md says what users may rely on. A fault
// of the disk or of an entry never throws: it only costs a compile.

#ifndef RLX_API_CACHE_H
#define RLX_API_CACHE_H

#include <filesystem>
#include <optional>
#include <vector>

namespace rlx {

struct CacheEntry;

class Cache {
public:
  /// The one that the environment names. Throws if its limit is not a number.
  Cache();

  bool isOn() const { return !folder.empty() && limitBytes > 0; }

  std::optional<CacheEntry> find(const std::string &key) const;
  /// Returns false if it was not kept.
  bool store(const std::string &key, const CacheEntry &entry) const;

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
  std::filesystem::path pathOf(const std::string &key) const;
  void makeRoom(uint64_t bytes) const;
};

} // namespace rlx

#endif // RLX_API_CACHE_H
