#include "api/Engine.h"
#include "api/ModelSource.h"
#include "api/NoFork.h"
#include "api/Variants.h"
#include "ir/Limits.h"
#include "rlx/Transforms.h"

#include <chrono>
#include <list>
#include <malloc.h>
#include <random>

namespace rlx {
namespace {

using detail::Engine;

std::mutex seeding;
std::optional<uint64_t> chosenSeed;

uint64_t drawEntropy() {
  std::scoped_lock lock(seeding);
  if (chosenSeed)
    return *chosenSeed;
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

/// Stands in for the pool. It launches nothing more once it is told to stop,
/// and notes each launch in a trace.
struct Watcher {
  static void launch(rlx_pool *self, rlx_kernel kernel, void *const *args,
                     int64_t tasks, int64_t grain) {
    auto &watcher = *reinterpret_cast<Watcher *>(self);
    if (watcher.stopped || (watcher.stop && watcher.stop())) {
      watcher.stopped = 1;
      return;
    }
    if (!watcher.trace)
      return rlx_launch(watcher.pool, kernel, args, tasks, grain);
    auto start = Trace::Clock::now();
    rlx_launch(watcher.pool, kernel, args, tasks, grain);
    const KernelSummary &summary =
        watcher.session->program()
            ->kernels[reinterpret_cast<size_t>(args[RLX_ARG_NUMBER])];
    watcher.trace->add(summary.node, summary.ops, start, Trace::Clock::now());
  }

  Engine::Stop stop;
  Trace *trace = nullptr;
  const Session *session = nullptr;
  rlx_pool *pool = nullptr;
  char stopped = 0;
};

/// Stands in for the pool, and times each launch: a shader by the GPU's clock.
struct Stopwatch {
  static void launch(rlx_pool *self, rlx_kernel kernel, void *const *args,
                     int64_t tasks, int64_t grain) {
    auto &watch = *reinterpret_cast<Stopwatch *>(self);
    auto start = std::chrono::steady_clock::now();
    rlx_launch(watch.pool, kernel, args, tasks, grain);
    std::chrono::duration<double> time =
        std::chrono::steady_clock::now() - start;
    double onGpu = watch.stream ? std::exchange(watch.stream->seconds, 0) : 0;
    watch.seconds[reinterpret_cast<size_t>(args[RLX_ARG_NUMBER])][watch.run] +=
        onGpu > 0 ? onGpu : time.count();
  }

  rlx_pool *pool;
  rlx_stream_state *stream;
  /// By kernel, then by run.
  std::vector<std::vector<double>> seconds;
  unsigned run = 0;
};

class Native : public Engine {
public:
  Native(OpenModel model, Pinner pin, const CompileOptions &options)
      : threads(threadCount(options.threads)), keepsMemory(options.keepMemory),
        variants(std::move(model), pin, options),
        pool(rlx_pool_create(threads), rlx_pool_destroy) {
    if (!pool)
      unsupported("{0} threads could not be started", threads);
    inputs = variants.model().inputs;
    outputs = variants.model().outputs;
    dataFiles = variants.model().dataFiles;
    notices = variants.notices;
  }

  std::vector<Tensor> run(Tensors given, Stop stop) override {
    Call call(*this, stop);
    std::vector<Tensor> results;
    call.serve(given,
               [&] { return call.session().run(call.launcher, results); });
    return results;
  }

  void run(Tensors given, Tensors results, Stop stop) override {
    Call call(*this, stop);
    call.serve(given, [&] {
      checkOutputCount(results);
      return call.session().runInto(call.launcher, results);
    });
  }

  void runPlacing(Tensors given, Placer place, Stop stop) override {
    Call call(*this, stop);
    call.serve(given, [&] {
      return call.session().runAnywhere(call.launcher, place);
    });
  }

  std::vector<std::vector<int64_t>> outputShapes(Tensors given,
                                                 Stop stop) override;
  std::vector<KernelProfile> profile(Tensors given, unsigned runs) override;

  std::pair<uint64_t, uint64_t> submissions() override {
    Call call(*this, nullptr, /*looks=*/true);
    const rlx_stream_state *state = call.session().streamState();
    return state ? std::pair(state->submissions, state->recordings)
                 : Engine::submissions();
  }

private:
  /// Has one session to itself, for as long as it lives.
  class Call {
  public:
    /// A call that only `looks` leaves its random numbers to the next.
    Call(Native &model, Stop stop, bool looks = false)
        : model(model), watcher{stop} {
      NoFork locking;
      std::scoped_lock lock(model.mutex);
      // A fork leaves the threads behind. Without new ones, runs are serial.
      if (std::exchange(model.forks, NoFork::generation()) !=
          NoFork::generation()) {
        model.pool.reset(rlx_pool_create(model.threads));
        model.entropy = drawEntropy();
      }
      if (model.idle.empty())
        model.idle.emplace_back(model.threads, model.keepsMemory,
                                model.variants.device);
      taken.splice(taken.end(), model.idle, model.idle.begin());
      watcher.pool = model.pool.get();
      watcher.session = &session();
      if (model.trace && model.trace->isOpen()) {
        watcher.trace = model.trace.get();
        start = Trace::Clock::now();
      }
      if (rlx_stream_state *state = session().streamState())
        state->is_timed = watcher.trace != nullptr;
      bool isWatched = stop || watcher.trace;
      launcher = {isWatched ? Watcher::launch : rlx_launch,
                  isWatched ? reinterpret_cast<rlx_pool *>(&watcher)
                            : watcher.pool,
                  {model.runs, model.entropy},
                  &watcher.stopped};
      model.runs += !looks;
    }
    Call(const Call &) = delete;
    ~Call() {
      session().trimMemory();
      NoFork locking;
      std::scoped_lock lock(model.mutex);
      model.idle.splice(model.idle.begin(), taken);
    }

    Session &session() { return taken.front(); }
    void serve(Tensors given, Variants::Action action) {
      model.variants.serve(session(), given, action);
      if (watcher.trace)
        watcher.trace->add("", "", start, Trace::Clock::now());
    }

    /// Each attempt of one call draws the same random numbers.
    Session::Launcher launcher{};

  private:
    Native &model;
    Watcher watcher;
    Trace::Clock::time_point start;
    /// Moving a list's node allocates nothing.
    std::list<Session> taken;
  };

  unsigned threads;
  bool keepsMemory;
  Variants variants;
  std::unique_ptr<rlx_pool, void (*)(rlx_pool *)> pool;
  unsigned forks = NoFork::generation();
  uint64_t runs = 0, entropy = drawEntropy();
  std::mutex mutex;
  std::list<Session> idle;
};

std::vector<std::vector<int64_t>> Native::outputShapes(Tensors given,
                                                       Stop stop) {
  Call call(*this, stop, /*looks=*/true);
  call.serve(given, [&] {
    std::vector<Tensor> unused;
    return call.session().program()->betsLate
               ? call.session().run(call.launcher, unused)
               : nullptr;
  });
  auto shapes = call.session().outputShapes();
  for (auto [port, shape] : llvm::zip(outputs, shapes))
    if (llvm::is_contained(shape, -1))
      invalid("the shape of output \"{0}\" depends on data, so only a run can "
              "tell it",
              port.name);
  return shapes;
}

std::vector<KernelProfile> Native::profile(Tensors given, unsigned runs) {
  if (runs == 0)
    invalid("a profile takes at least one run");
  Call call(*this, nullptr);
  Session &session = call.session();
  std::vector<Tensor> results;
  call.serve(given, [&] { return session.run(call.launcher, results); });
  const Program &program = *session.program();
  Stopwatch watch{pool.get(),
                  session.streamState(),
                  {program.kernels.size(), std::vector<double>(runs)}};
  if (watch.stream) {
    watch.stream->is_timed = true;
    watch.stream->seconds = 0;
  }
  for (; watch.run < runs; ++watch.run)
    session.runInto({Stopwatch::launch, reinterpret_cast<rlx_pool *>(&watch),
                     call.launcher.nonce},
                    results);

  std::map<std::string, Dim> values = session.allSymbols();
  std::vector<KernelProfile> kernels;
  for (auto [kernel, seconds] : llvm::zip(program.kernels, watch.seconds)) {
    // It is in a body that did not run, and its sizes may make no sense.
    if (kernel.isInBody && seconds.front() == 0)
      continue;
    TensorType result = kernel.result;
    for (Dim &size : result.shape)
      size = size.substitute(values);
    llvm::sort(seconds);
    kernels.push_back({kernel.node, kernel.ops, result, seconds[runs / 2],
                       kernel.flops.substitute(values).value(),
                       kernel.bytes.substitute(values).value(),
                       kernel.precision, kernel.anchor,
                       watch.stream && !kernel.isShader});
  }
  return kernels;
}

} // namespace

void setRandomSeed(uint64_t seed) {
  NoFork locking;
  std::scoped_lock lock(seeding);
  chosenSeed = seed;
}

Executable compileNatively(OpenModel model, Pinner pin,
                           const CompileOptions &options) {
  NoFork locking;
  return reportingOutOfMemory([&] {
    auto engine = std::make_shared<Native>(std::move(model), pin, options);
    // The compiler's threads leave their heaps full of holes.
    malloc_trim(0);
    return Engine::wrap(std::move(engine));
  });
}

Executable compile(const Graph &graph, const CompileOptions &options) {
  NoFork locking;
  return reportingOutOfMemory([&] {
    Graph copy = graph.clone();
    pinDims(copy, options.dims);
    return compileNatively(std::move(copy), {}, options);
  });
}

} // namespace rlx
