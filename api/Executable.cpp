#include "api/Variants.h"
#include "ir/Fail.h"

#include <chrono>
#include <list>

namespace rlx {
namespace {

constexpr unsigned maxThreads = 1024;

/// What one call at a time works in. It remembers the last call's inputs, so a
/// repeat has nothing to plan or to allocate.
struct Workspace {
  Workspace() = default;
  Workspace(const Workspace &) = delete;
  ~Workspace() { rlx_arena_release(&arena); }

  using Signature = std::optional<std::pair<DType, std::vector<int64_t>>>;

  bool isPlannedFor(std::span<const Tensor> given) const {
    return plan.program &&
           llvm::equal(planned, given, [](const Signature &old, auto &tensor) {
             return tensor ? old && old->first == tensor.dtype() &&
                                 old->second == tensor.shape()
                           : !old;
           });
  }

  std::vector<Signature> planned;
  Plan plan;
  rlx_arena arena{};
  std::vector<const void *> inputs;
  std::vector<void *> outputs;
};

bool overlap(const Tensor &a, const Tensor &b) {
  auto begin = [](const Tensor &tensor) {
    return reinterpret_cast<uintptr_t>(tensor.data());
  };
  return std::max(begin(a), begin(b)) <
         std::min(begin(a) + a.byteSize(), begin(b) + b.byteSize());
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

} // namespace

class Executable::Impl {
public:
  Impl(const Graph &graph, const CompileOptions &options)
      : threads(checkThreads(options.threads)), variants(graph, options),
        pool(rlx_pool_create(threads), rlx_pool_destroy) {
    if (!pool)
      unsupported("{0} threads could not be started", threads);
  }

  /// A workspace that is planned for the inputs, for as long as this lives.
  class Call {
  public:
    Call(Impl &model, std::span<const Tensor> inputs)
        : model(model), inputs(inputs) {
      {
        std::scoped_lock lock(model.mutex);
        if (model.idle.empty())
          model.idle.emplace_back();
        taken.splice(taken.end(), model.idle, model.idle.begin());
      }
      Workspace &space = taken.front();
      if (space.isPlannedFor(inputs))
        return;
      space.plan = model.variants.plan(inputs, model.threads);
      space.planned.clear();
      for (const Tensor &tensor : inputs)
        space.planned.push_back(
            tensor ? Workspace::Signature({tensor.dtype(), tensor.shape()})
                   : std::nullopt);
    }
    Call(const Call &) = delete;

    ~Call() {
      std::scoped_lock lock(model.mutex);
      model.idle.splice(model.idle.begin(), taken);
    }

    const Plan &plan() const { return taken.front().plan; }

    std::vector<Tensor> allocateOutputs() const {
      std::vector<Tensor> outputs;
      for (auto [port, shape] :
           llvm::zip(model.variants.outputs, plan().outputShapes))
        outputs.push_back(Tensor::uninitialized(port.type.dtype, shape));
      return outputs;
    }

    void checkOutputs(std::span<const Tensor> outputs) const {
      const std::vector<Port> &ports = model.variants.outputs;
      if (outputs.size() != ports.size())
        invalid("the model has {0} output(s), but {1} were given", ports.size(),
                outputs.size());
      for (auto [i, tensor, port, shape] :
           llvm::enumerate(outputs, ports, plan().outputShapes)) {
        if (!tensor || tensor.dtype() != port.type.dtype ||
            tensor.shape() != shape)
          invalid(
              "output \"{0}\" needs a tensor of {1}, but has {2}", port.name,
              TensorType{port.type.dtype, {shape.begin(), shape.end()}}.str(),
              tensor ? tensor.type().str() : "none");
        for (std::span<const Tensor> others : {inputs, outputs.first(i)})
          for (const Tensor &other : others)
            if (overlap(tensor, other))
              invalid("output \"{0}\" overlaps an input or another output",
                      port.name);
      }
    }

    void run(std::span<const Tensor> outputs, Stopwatch *watch = nullptr) {
      Workspace &space = taken.front();
      if (rlx_arena_reserve(&space.arena, plan().arenaBytes) != 0)
        unsupported("out of memory: these inputs need {0} bytes of work space",
                    plan().arenaBytes);
      space.inputs.assign(model.variants.inputs.size(), nullptr);
      space.outputs.resize(outputs.size());
      llvm::transform(inputs, space.inputs.begin(), std::mem_fn(&Tensor::data));
      llvm::transform(outputs, space.outputs.begin(),
                      std::mem_fn(&Tensor::data));
      rlx_call call{plan().symbols.data(),
                    space.inputs.data(),
                    space.outputs.data(),
                    plan().program->weights.data(),
                    space.arena.data,
                    watch ? Stopwatch::launch : rlx_launch,
                    watch ? reinterpret_cast<rlx_pool *>(watch)
                          : model.pool.get()};
      plan().program->code.run(&call);
    }

  private:
    Impl &model;
    std::span<const Tensor> inputs;
    /// One workspace. Moving a list's node allocates nothing.
    std::list<Workspace> taken;
  };

  unsigned threads;
  Variants variants;
  std::unique_ptr<rlx_pool, void (*)(rlx_pool *)> pool;

private:
  static unsigned checkThreads(unsigned threads) {
    if (threads > maxThreads)
      invalid("{0} threads are above the limit of {1}", threads, maxThreads);
    return threads ? threads : rlx_available_cpus();
  }

  std::mutex mutex;
  std::list<Workspace> idle;
};

Executable compile(const Graph &graph, const CompileOptions &options) {
  return Executable(std::make_shared<Executable::Impl>(graph, options));
}

const std::vector<Port> &Executable::inputs() const {
  return impl->variants.inputs;
}

const std::vector<Port> &Executable::outputs() const {
  return impl->variants.outputs;
}

std::vector<Tensor> Executable::run(std::span<const Tensor> inputs) const {
  Impl::Call call(*impl, inputs);
  std::vector<Tensor> outputs = call.allocateOutputs();
  call.run(outputs);
  return outputs;
}

void Executable::run(std::span<const Tensor> inputs,
                     std::span<const Tensor> outputs) const {
  Impl::Call call(*impl, inputs);
  call.checkOutputs(outputs);
  call.run(outputs);
}

std::vector<std::vector<int64_t>>
Executable::outputShapes(std::span<const Tensor> inputs) const {
  return Impl::Call(*impl, inputs).plan().outputShapes;
}

std::vector<KernelProfile> Executable::profile(std::span<const Tensor> inputs,
                                               unsigned runs) const {
  if (runs == 0)
    invalid("a profile takes at least one run");
  Impl::Call call(*impl, inputs);
  const Program &program = *call.plan().program;
  std::vector<Tensor> outputs = call.allocateOutputs();
  Stopwatch watch{impl->pool.get(),
                  {program.kernels.size(), std::vector<double>(runs)}};
  call.run(outputs);
  for (; watch.run < runs; ++watch.run)
    call.run(outputs, &watch);

  std::map<std::string, Dim> values;
  for (auto [symbol, value] : llvm::zip(program.symbols, call.plan().symbols))
    values[symbol.name] = value;
  std::vector<KernelProfile> kernels;
  for (auto [kernel, seconds] : llvm::zip(program.kernels, watch.seconds)) {
    TensorType result = kernel.result;
    for (Dim &size : result.shape)
      size = size.substitute(values);
    llvm::sort(seconds);
    kernels.push_back({kernel.node, kernel.ops, result, seconds[runs / 2],
                       kernel.flops.substitute(values).value(),
                       kernel.bytes.substitute(values).value()});
  }
  return kernels;
}

} // namespace rlx
