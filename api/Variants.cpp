#include "api/Variants.h"
#include "api/CachedOnly.h"
#include "api/NoFork.h"
#include "builder/GraphAccess.h"
#include "codegen/Reproducer.h"
#include "dialect/Weights.h"
#include "ir/Fail.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

namespace rlx {
namespace {

/// Past this, the variant that has gone unused for longest is dropped.
constexpr size_t maxVariants = 32;

} // namespace

thread_local bool isCachedOnly = false;

void noteKernelsOnHost(llvm::ArrayRef<KernelSummary> kernels,
                       std::vector<std::string> &notices) {
  constexpr size_t mostNamed = 8;
  llvm::SetVector<llvm::StringRef> nodes;
  for (const KernelSummary &kernel : kernels)
    if (!kernel.isShader)
      nodes.insert(kernel.node.empty() ? kernel.ops : kernel.node);
  if (nodes.empty())
    return;
  notices.push_back(
      "these nodes suit no GPU, and run on the CPU: " +
      llvm::join(nodes.getArrayRef().take_front(mostNamed), ", "));
  if (nodes.size() > mostNamed)
    notices.back() += llvm::formatv(" and {0} more", nodes.size() - mostNamed);
}

PipelineOptions pipelineFor(const CompileOptions &options, TargetName target,
                            std::vector<std::string> &notices) {
  bool wantsBf16 = options.precision == Precision::BF16;
  bool wantsF16 = options.precision == Precision::F16;
  std::optional<Device> device = Device::named(options.device);
  bool bf16 = wantsBf16 && !device && Target::of(target).hasBf16Dot;
  bool f16 = wantsF16 && device && device->traits.matrixRows;
  if (wantsBf16 != bf16 || wantsF16 != f16)
    notices.push_back(llvm::formatv(
        "the {0} has no instruction for {1} products, so the model runs in f32",
        device ? "GPU" : "CPU", wantsF16 ? "f16" : "bf16"));
  if (device) {
    Gpu gpu = device->traits;
    if (!f16)
      gpu.matrixRows = gpu.matrixColumns = gpu.matrixDepth = 0;
    target.gpu = gpu.str();
  }
  return {{},
          {options.level, options.foldConstants, options.eliminateDeadCode},
          target,
          options.winograd,
          bf16};
}

Variants::Variants(OpenModel model, Pinner pin, const CompileOptions &options)
    : device(Device::named(options.device)),
      pipeline(pipelineFor(options, {options.cpu}, notices)) {
  if (options.cache && !cache.emplace().isOn())
    cache.reset();
  if (const auto *onnx = std::get_if<OnnxModel>(&model)) {
    open(*onnx, pin);
  } else {
    cases.emplace(std::get<Graph>(std::move(model)));
    usual = load(findOrCompile(*cases->usual, {}));
    cases->trim(usual->guards);
  }
  if (device && usual)
    noteKernelsOnHost(usual->kernels, notices);
}

void Variants::open(const OnnxModel &model, Pinner pin) {
  std::optional<std::string> key =
      cache ? entryKey(model, pin, pipeline) : std::nullopt;
  std::optional<CacheEntry> entry = key ? cache->find(*key) : std::nullopt;
  if (entry) {
    cases.emplace(model, std::move(entry->outline));
  } else {
    if (!cases.emplace(model, pin, nullptr).usual)
      return cases->trim({});
    entry = compile(*cases->usual);
    entry->outline = static_cast<const Outline &>(*cases);
    // This also throws if the key no longer stands for what was imported.
    if (std::string_view bytes = key ? model.contents().front() : "";
        key && cases->needsSource(entry->program.guards))
      entry->source = llvm::MemoryBuffer::getMemBuffer(bytes, "", false);
    entry = keep(key, std::move(*entry));
  }
  cases->trim(entry->program.guards, entry->source);
  usual = load(std::move(*entry));
}

CacheEntry Variants::compile(const Graph &model) {
  if (isCachedOnly)
    throw NotCached();
  mlir::ModuleOp module = detail::GraphAccess::module(model);
  return reproducibly(module, pipeline, [&] {
    Graph graph = model.clone();
    Program program =
        Program::compile(detail::GraphAccess::module(graph), pipeline);
    checkWeightsUnchanged(module);
    return CacheEntry{
        std::move(program),
        Interface::of(detail::GraphAccess::state(model).function(),
                      pipeline.variant)};
  });
}

CacheEntry Variants::findOrCompile(const Graph &model,
                                   const Specialization &variant) {
  pipeline.variant = variant;
  mlir::ModuleOp module = detail::GraphAccess::module(model);
  checkWeightsUnchanged(module);
  std::optional<std::string> key =
      cache ? entryKey(module, pipeline) : std::nullopt;
  std::optional<CacheEntry> entry = key ? cache->find(*key) : std::nullopt;
  return entry ? std::move(*entry) : keep(key, compile(model));
}

/// Gives the entry as the cache has it, whose weights need not be resident.
CacheEntry Variants::keep(const std::optional<std::string> &key,
                          CacheEntry entry) const {
  if (key && cache->store(*key, entry))
    if (std::optional<CacheEntry> mapped = cache->find(*key))
      return std::move(*mapped);
  entry.source = nullptr;
  return entry;
}

Variants::Loaded Variants::load(CacheEntry entry) {
  std::vector<Loaded> living{usual};
  {
    std::scoped_lock lock(listing);
    llvm::append_range(living, llvm::make_second_range(others));
  }
  std::vector<const PlacedWeights *> earlier;
  for (const Loaded &program : living)
    if (program)
      earlier.push_back(&program->placedWeights);
  return std::make_shared<const LoadedProgram>(
      std::move(entry.program), std::move(entry.interface), earlier, device);
}

Variants::Loaded Variants::programFor(Case &wanted,
                                      std::span<const Tensor> given) {
  if (Loaded program = find(wanted))
    return program;
  std::scoped_lock alone(compiling);
  if (Loaded program = find(wanted))
    return program;
  std::optional<Graph> graph = cases->import(wanted, given);
  Loaded program = find(wanted);
  if (program)
    return program;
  if (graph)
    program = load(findOrCompile(*graph, {.ones = wanted.pins.ones}));
  else if (cases->usual)
    program = load(findOrCompile(*cases->usual, wanted.pins));
  std::scoped_lock lock(listing);
  others.emplace_front(wanted, program);
  if (others.size() == maxVariants)
    others.pop_back();
  return program;
}

Variants::Loaded Variants::find(const Case &wanted) {
  if (usual && wanted == Case())
    return usual;
  std::scoped_lock lock(listing);
  auto found = std::ranges::find(others, wanted, &Entry::first);
  if (found == others.end())
    return nullptr;
  others.splice(others.begin(), others, found);
  return found->second;
}

void Variants::serve(Session &session, std::span<const Tensor> given,
                     Action action) {
  if (session.resume(given)) {
    const Condition *guard = action();
    if (!guard)
      return;
    if (!guard->bet && guard->relation != Relation::Stretches)
      refuse(*guard, session.allSymbols());
  }
  // Each lost bet settles more of the case, so this ends.
  for (Case current = cases->first(given);;) {
    const Condition *guard = nullptr;
    {
      NoFork locking;
      guard = session.plan(programFor(current, given), given);
    }
    guard = guard ? guard : action();
    if (!guard)
      return;
    if ((guard->bet && !cases->canImport()) ||
        !Cases::advance(current, *guard, session.allSymbols()))
      refuse(*guard, session.allSymbols());
  }
}

} // namespace rlx
