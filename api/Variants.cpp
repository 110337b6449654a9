#include "api/Variants.h"
#include "api/NoFork.h"
#include "builder/GraphAccess.h"
#include "codegen/Reproducer.h"
#include "dialect/Weights.h"

namespace rlx {
namespace {

/// Past this, the variant that has gone unused for longest is dropped.
constexpr size_t maxVariants = 32;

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

Variants::Variants(Cases model, const CompileOptions &options)
    : cases(std::move(model)),
      pipeline(pipelineFor(options, {options.cpu}, notices)) {
  if (options.cache)
    cache.emplace();
  if (cases.usual)
    usual = load(*cases.usual, {});
  cases.trim(usual ? usual->guards : std::vector<Condition>());
}

Variants::Loaded Variants::load(const Graph &model,
                                const Specialization &variant) {
  pipeline.variant = variant;
  mlir::ModuleOp module = detail::GraphAccess::module(model);
  auto compile = [&] {
    Graph graph = model.clone();
    Program program =
        Program::compile(detail::GraphAccess::module(graph), pipeline);
    checkWeightsUnchanged(module);
    return program;
  };
  checkWeightsUnchanged(module);
  return reproducibly(module, pipeline, [&] {
    return std::make_shared<const LoadedProgram>(
        cache ? cache->lookUp(module, pipeline, compile) : compile(),
        Interface::of(detail::GraphAccess::state(model).function(), variant));
  });
}

Variants::Loaded Variants::programFor(Case &wanted,
                                      std::span<const Tensor> given) {
  if (Loaded program = find(wanted))
    return program;
  std::scoped_lock alone(compiling);
  if (Loaded program = find(wanted))
    return program;
  std::optional<Graph> graph = cases.import(wanted, given);
  Loaded program = find(wanted);
  if (program)
    return program;
  if (graph)
    program = load(*graph, {});
  else if (cases.usual)
    program = load(*cases.usual, wanted.pins);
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
  for (Case current = cases.first(given);;) {
    const Condition *guard = nullptr;
    {
      NoFork locking;
      guard = session.plan(programFor(current, given), given);
    }
    guard = guard ? guard : action();
    if (!guard)
      return;
    if ((guard->bet && !cases.canImport()) ||
        !Cases::advance(current, *guard, session.allSymbols()))
      refuse(*guard, session.allSymbols());
  }
}

} // namespace rlx
