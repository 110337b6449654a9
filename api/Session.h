#ifndef RLX_API_SESSION_H
#define RLX_API_SESSION_H

#include "api/Engine.h"
#include "api/LoadedProgram.h"
#include "api/OutputMemory.h"

namespace rlx {

/// The runtime's session, for Tensors. It serves one call at a time, of any
/// variant of one model, and throws its faults as Errors. A repeat of the last
/// call has nothing to plan or to allocate.
class Session {
public:
  using Tensors = std::span<const Tensor>;

  Session(unsigned threads, bool keepsMemory,
          const std::optional<Device> &device = {});
  Session(const Session &) = delete;
  ~Session() { rlx_session_release(&session); }

  /// Takes `given` as the inputs of what follows. If it returns false, they
  /// differ from the last plan's, and need one of their own. A program that
  /// bets on data is kept for any that it takes, as finding it again takes
  /// runs.
  bool resume(Tensors given);

  /// Takes `given` likewise, and throws unless they fit `next`, which must have
  /// frozen just the defaults that they leave out. Returns the guard that fails
  /// for them, or null.
  const Condition *plan(std::shared_ptr<const LoadedProgram> next,
                        Tensors given);

  /// With -1 for a size that depends on data.
  std::vector<std::vector<int64_t>> outputShapes();

  /// What runs the kernels: rlx_launch and a pool, or stand-ins for them. The
  /// rest is as in rlx_request.
  struct Launcher {
    decltype(rlx_launch) *launch;
    rlx_pool *pool;
    std::array<uint64_t, 2> nonce{};
    const char *stopped = nullptr;
  };
  // These return the guard that fails in the middle of the run, or null.
  /// Fills `results` with new tensors.
  const Condition *run(Launcher launcher, std::vector<Tensor> &results);
  /// Writes into `results`, which has a tensor for each output.
  const Condition *runInto(Launcher launcher, Tensors results);
  /// Writes where `place` says, by way of other memory if that would spoil an
  /// input, or if a bet may yet be lost.
  using Placer = detail::Engine::Placer;
  const Condition *runAnywhere(Launcher launcher, Placer place);

  /// Ends a call. Frees the work space if that is not to be kept, or has been
  /// far too large for the last few calls.
  void trimMemory();

  const std::shared_ptr<const LoadedProgram> &program() const { return loaded; }
  /// Null unless it runs on a GPU.
  rlx_stream_state *streamState() const { return rlx_state_of(stream.get()); }
  /// Those that depend on data are as the last run left them.
  std::map<std::string, Dim> allSymbols() const;

private:
  bool take(Tensors given);
  /// New memory need not be checked for overlaps.
  const Condition *runPlacing(Launcher launcher, Placer place,
                              bool placesAnew = false);
  /// As Engine::copyOut, to memory on the device too.
  void copyOut(Tensors results, Placer place) const;
  const Condition *check(rlx_fault fault) const;
  [[noreturn]] void refuseInput(rlx_fault fault) const;

  rlx_session session{};
  std::shared_ptr<const LoadedProgram> loaded;
  Tensors tensors;
  /// As the session sees them.
  std::vector<rlx_tensor> inputViews, outputViews;
  std::vector<OutputMemory> outputMemory;
  bool keepsMemory;
  unsigned oversizedCalls = 0;
  std::optional<Device> device;
  Device::Stream stream{nullptr, nullptr};
};

/// Throws the error for a guard that fails with these values.
[[noreturn]] void refuse(Condition guard,
                         const std::map<std::string, Dim> &values);

} // namespace rlx

#endif // RLX_API_SESSION_H
