#include "tools/rlx/Progress.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"

#include <condition_variable>
#include <cstdio>

namespace rlx::cli {

using Clock = std::chrono::steady_clock;

static void tick(const std::stop_token &stop, const char *step,
                 Clock::time_point start) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  size_t width = 0;
  while (true) {
    auto next = std::chrono::ceil<std::chrono::seconds>(Clock::now() - start);
    alarm.wait_until(lock, stop, start + next, [] { return false; });
    if (stop.stop_requested())
      break;
    std::string line = llvm::formatv("\rrlx: {0}, {1} s", step, next.count());
    width = line.size();
    std::fputs(line.c_str(), stderr);
  }
  if (width)
    std::fputs(("\r" + std::string(width, ' ') + "\r").c_str(), stderr);
}

Progress::Progress(const char *step) {
  static const Clock::time_point start = Clock::now();
  if (llvm::sys::Process::StandardErrIsDisplayed())
    ticker = std::jthread(tick, step, start);
}

} // namespace rlx::cli
