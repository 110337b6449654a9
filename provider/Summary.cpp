#include "provider/Summary.h"

#include "api/NoFork.h"

#include "llvm/Support/FormatVariadic.h"

#include <mutex>

namespace rlx::provider {
namespace {

struct Summary {
  ~Summary() {
    for (const auto &tally : tallies) {
      std::string line = llvm::formatv(
          "rlx: summary: {0}: {1} of {2} nodes on rlx: {3} calls, {4:f3} s\n",
          tally->model, tally->nodesTaken, tally->nodes,
          tally->calls / std::max<int64_t>(tally->parts, 1),
          double(tally->nanoseconds) / 1e9);
      std::fputs(line.c_str(), stderr);
    }
  }

  std::mutex mutex;
  std::vector<std::shared_ptr<const Tally>> tallies;
};

} // namespace

void summarizeAtExit(std::shared_ptr<const Tally> tally) {
  static Summary summary;
  NoFork locking;
  std::scoped_lock lock(summary.mutex);
  summary.tallies.push_back(std::move(tally));
}

} // namespace rlx::provider
