#ifndef RLX_API_TRACE_H
#define RLX_API_TRACE_H

#include <atomic>
#include <chrono>
#include <mutex>
#include <string>
#include <vector>

namespace rlx {

/// When each run of a model, and each of its kernels, began and ended. Any
/// thread may use it.
class Trace {
public:
  using Clock = std::chrono::system_clock;
  struct Event {
    /// Both are empty for a whole run.
    std::string node, ops;
    Clock::time_point start, end;
    uint64_t thread;
  };

  bool isOpen() const { return open; }
  void add(std::string node, std::string ops, Clock::time_point start,
           Clock::time_point end);
  /// Takes the events, after which there are no more.
  std::vector<Event> close();

private:
  std::atomic<bool> open = true;
  std::mutex mutex;
  std::vector<Event> events;
};

} // namespace rlx

#endif // RLX_API_TRACE_H
