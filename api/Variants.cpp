#include "api/Variants.h"
#include "builder/GraphAccess.h"
#include "codegen/Reproducer.h"
#include "ir/Fail.h"
#include "rlx/Transforms.h"

namespace rlx {
namespace {

/// Past this, the variant that has gone unused for longest is dropped.
constexpr size_t maxVariants = 32;

/// Pins the symbols of a size that the code took for equal to another, but that
/// stretches in this call. Returns false if the guard failed for another
/// reason.
bool pinStretchedSizes(const Condition &guard,
                       const std::map<std::string, Dim> &values,
                       Specialization &variant) {
  if (guard.relation != Relation::Stretches)
    return false;
  size_t before = variant.dims.size();
  bool assumedOne = stretches(guard.lhs, guard.rhs);
  for (const Dim &side : {guard.lhs, guard.rhs})
    if (assumedOne || side.substitute(values) == 1)
      for (const std::string &symbol : side.symbols())
        variant.dims[symbol] = values.at(symbol).value();
  return variant.dims.size() > before;
}

} // namespace

PipelineOptions pipelineFor(const CompileOptions &options,
                            const TargetName &target,
                            std::vector<std::string> &notices) {
  bool wantsBf16 = options.precision == Precision::BF16;
  bool bf16 = wantsBf16 && Target::of(target).hasBf16Dot;
  if (wantsBf16 && !bf16)
    notices.emplace_back("the CPU has no instruction for bf16 products, so the "
                         "model runs in f32");
  return {{},
          {options.level, options.foldConstants, options.eliminateDeadCode},
          target,
          options.winograd,
          bf16};
}

Variants::Variants(const Graph &graph, const CompileOptions &options)
    : source(graph.clone()),
      pipeline(pipelineFor(options, {options.cpu}, notices)) {
  if (options.cache)
    cache.emplace();
  Graph &model = *source;
  pinDims(model, options.dims);
  inputs = model.inputs();
  outputs = model.outputs();
  auto mayStretch = [](const Condition &guard) {
    // Sizes that are 1 together, or not at all, never stretch to each other.
    return guard.relation == Relation::Stretches &&
           min(guard.lhs, 2) != min(guard.rhs, 2);
  };
  usual = load(model, {});
  if (llvm::none_of(usual->guards, mayStretch) &&
      llvm::none_of(inputs, std::mem_fn(&Port::hasDefault)))
    source.reset();
}

std::shared_ptr<const LoadedProgram>
Variants::load(const Graph &model, const Specialization &variant) {
  pipeline.variant = variant;
  auto compile = [&] {
    Graph graph = model.clone();
    return Program::compile(detail::GraphAccess::module(graph), pipeline);
  };
  mlir::ModuleOp module = detail::GraphAccess::module(model);
  return reproducibly(module, pipeline, [&] {
    return std::make_shared<const LoadedProgram>(
        cache ? cache->lookUp(module, pipeline, compile) : compile(),
        Interface::of(detail::GraphAccess::state(model).function(), variant));
  });
}

std::shared_ptr<const LoadedProgram>
Variants::programFor(const Specialization &variant) {
  if (auto program = find(variant))
    return program;
  std::scoped_lock alone(compiling);
  if (auto program = find(variant))
    return program;
  if (!source)
    internalError("a variant is needed of a model that was dropped");
  auto program = load(*source, variant);
  std::scoped_lock lock(listing);
  others.emplace_front(variant, program);
  if (others.size() == maxVariants)
    others.pop_back();
  return program;
}

std::shared_ptr<const LoadedProgram>
Variants::find(const Specialization &variant) {
  if (variant == Specialization())
    return usual;
  std::scoped_lock lock(listing);
  auto found = std::ranges::find(others, variant, &Entry::first);
  if (found == others.end())
    return nullptr;
  others.splice(others.begin(), others, found);
  return found->second;
}

void Variants::plan(Session &session, std::span<const Tensor> given) {
  if (session.resume(given))
    return;
  if (given.size() > inputs.size())
    invalid("the model has {0} input(s), but {1} were given", inputs.size(),
            given.size());
  Specialization variant;
  for (auto [tensor, port] : llvm::zip(given, inputs))
    if (tensor && port.hasDefault)
      variant.fed.insert(port.name);
  // Each lost bet pins more symbols, so this ends.
  while (const Condition *guard = session.plan(programFor(variant), given))
    if (!pinStretchedSizes(*guard, session.inputSymbols(), variant))
      refuse(*guard, session.inputSymbols());
}

} // namespace rlx
