#include "api/Engine.h"
#include "api/Variants.h"
#include "ir/Limits.h"

#include <chrono>
#include <list>
#include <pthread.h>

namespace rlx {
namespace {

using detail::Engine;

/// Differs in a forked child, and costs less than getpid.
unsigned forkCount() {
  static unsigned count = [] {
    pthread_atfork(nullptr, nullptr, [] { ++count; });
    return 0U;
  }();
  return count;
}

/// Stands in for the pool, and times each launch.
struct Stopwatch {
  static void launch(rlx_pool *self, rlx_kernel kernel, void *const *args,
                     int64_t tasks, int64_t grain) {
    auto &watch = *reinterpret_cast<Stopwatch *>(self);
    auto start = std::chrono::steady_clock::now();
    rlx_launch(watch.pool, kernel, args, tasks, grain);
    std::chrono::duration<double> time =
        std::chrono::steady_clock::now() - start;
    watch.seconds[reinterpret_cast<size_t>(args[RLX_ARG_NUMBER])][watch.run] +=
        time.count();
  }

  rlx_pool *pool;
  /// By kernel, then by run.
  std::vector<std::vector<double>> seconds;
  unsigned run = 0;
};

class Native : public Engine {
public:
  Native(const Graph &graph, const CompileOptions &options)
      : threads(threadCount(options.threads)), variants(graph, options),
        pool(rlx_pool_create(threads), rlx_pool_destroy) {
    if (!pool)
      unsupported("{0} threads could not be started", threads);
    inputs = variants.inputs;
    outputs = variants.outputs;
    notices = variants.notices;
  }

  std::vector<Tensor> run(Tensors given) override {
    Call call(*this);
    return call.plan(given).run({rlx_launch, pool.get()});
  }
  void run(Tensors given, Tensors results) override {
    Call call(*this);
    Session &session = call.plan(given);
    checkOutputCount(results);
    session.run({rlx_launch, pool.get()}, results);
  }
  std::vector<std::vector<int64_t>> outputShapes(Tensors given) override;
  std::vector<KernelProfile> profile(Tensors given, unsigned runs) override;

private:
  /// Has one session to itself, for as long as it lives.
  class Call {
  public:
    explicit Call(Native &model) : model(model) {
      std::scoped_lock lock(model.mutex);
      // A fork leaves the threads behind. Without new ones, runs are serial.
      if (std::exchange(model.forks, forkCount()) != forkCount())
        model.pool.reset(rlx_pool_create(model.threads));
      if (model.idle.empty())
        model.idle.emplace_back(model.threads);
      taken.splice(taken.end(), model.idle, model.idle.begin());
    }
    Call(const Call &) = delete;

    ~Call() {
      std::scoped_lock lock(model.mutex);
      model.idle.splice(model.idle.begin(), taken);
    }

    Session &plan(Tensors given) {
      model.variants.plan(taken.front(), given);
      return taken.front();
    }

  private:
    Native &model;
    /// Moving a list's node allocates nothing.
    std::list<Session> taken;
  };

  unsigned threads;
  Variants variants;
  std::unique_ptr<rlx_pool, void (*)(rlx_pool *)> pool;
  unsigned forks = forkCount();
  std::mutex mutex;
  std::list<Session> idle;
};

std::vector<std::vector<int64_t>> Native::outputShapes(Tensors given) {
  auto shapes = Call(*this).plan(given).outputShapes();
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
  Call call(*this);
  Session &session = call.plan(given);
  const Program &program = *session.program();
  std::vector<Tensor> results = session.run({rlx_launch, pool.get()});
  Stopwatch watch{pool.get(),
                  {program.kernels.size(), std::vector<double>(runs)}};
  for (; watch.run < runs; ++watch.run)
    session.run({Stopwatch::launch, reinterpret_cast<rlx_pool *>(&watch)},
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
                       kernel.precision});
  }
  return kernels;
}

} // namespace

Executable compile(const Graph &graph, const CompileOptions &options) {
  return reportingOutOfMemory(
      [&] { return Engine::wrap(std::make_shared<Native>(graph, options)); });
}

} // namespace rlx
