#ifndef RLX_PROVIDER_SUMMARY_H
#define RLX_PROVIDER_SUMMARY_H

#include <atomic>
#include <memory>
#include <string>

namespace rlx::provider {

/// What rlx has done for one session.
struct Tally {
  std::string model;
  size_t nodes = 0, nodesTaken = 0, parts = 0;
  /// Of all the parts together.
  std::atomic<int64_t> calls = 0, nanoseconds = 0;
};

/// Prints a line for it on standard error when the process exits.
void summarizeAtExit(std::shared_ptr<const Tally> tally);

} // namespace rlx::provider

#endif // RLX_PROVIDER_SUMMARY_H
