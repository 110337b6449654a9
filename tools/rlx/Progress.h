#ifndef RLX_TOOLS_RLX_PROGRESS_H
#define RLX_TOOLS_RLX_PROGRESS_H

#include <thread>

namespace rlx::cli {

/// Shows a step and the seconds so far on standard error, if that is a terminal
/// and the command has taken a second. The line is erased when this ends, and
/// nothing else may print until then.
class Progress {
public:
  explicit Progress(const char *step);

private:
  std::jthread ticker;
};

auto withProgress(const char *step, auto work) {
  Progress progress(step);
  return work();
}

} // namespace rlx::cli

#endif // RLX_TOOLS_RLX_PROGRESS_H
