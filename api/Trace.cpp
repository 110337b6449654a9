#include "api/Trace.h"

#include "api/NoFork.h"

#include "llvm/Support/Threading.h"

#include <utility>

namespace rlx {

void Trace::add(std::string node, std::string ops, Clock::time_point start,
                Clock::time_point end) {
  // ONNX Runtime's limit. A server would otherwise fill its memory.
  constexpr size_t maxEvents = 1'000'000;
  NoFork locking;
  std::scoped_lock lock(mutex);
  if (open && events.size() < maxEvents)
    events.push_back(
        {std::move(node), std::move(ops), start, end, llvm::get_threadid()});
}

std::vector<Trace::Event> Trace::close() {
  NoFork locking;
  std::scoped_lock lock(mutex);
  open = false;
  return std::exchange(events, {});
}

} // namespace rlx
