#include "api/Cache.h"
#include "ir/Fail.h"
#include "tools/rlx/Command.h"

namespace rlx::cli {
namespace {

class ShowCache : public Command {
public:
  ShowCache()
      : Command("cache", "Show or clear the cache of compiled models",
                "  rlx cache\n"
                "  rlx cache --clear\n") {}

  void execute() override {
    Cache cache;
    if (clear)
      for (const Cache::File &file : cache.files())
        if (std::error_code error; !remove(file.path, error) && error)
          invalid("cannot remove '{0}': {1}", file.path.string(),
                  error.message());
    std::vector<Cache::File> files = cache.files();
    double bytes = 0;
    for (const Cache::File &file : files)
      bytes += double(file.bytes);
    llvm::outs() << llvm::formatv(
        "folder    {0}\nentries   {1}\nsize_mb   {2:f1}\nlimit_mb  {3}\n",
        cache.folder.empty() ? "none" : cache.folder.string(), files.size(),
        bytes / 1e6, cache.limitBytes / 1'000'000);
  }

private:
  cl::opt<bool> clear{"clear", cl::desc("Remove every entry"), cl::sub(*this)};
};

} // namespace

std::unique_ptr<Command> makeCache() { return std::make_unique<ShowCache>(); }

} // namespace rlx::cli
