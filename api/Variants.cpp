#include "api/Variants.h"
#include "codegen/Reproducer.h"
#include "builder/GraphAccess.h"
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

std::string describeFailure(Condition guard,
                            const std::map<std::string, Dim> &values) {
  try {
    guard.lhs = guard.rhs = 0;
    return guard.substitute(values).message();
  } catch (const Error &) {
    return guard.subject; // The sizes overflow, or divide by zero.
  }
}

std::map<std::string, Dim> Plan::symbolValues() const {
  std::map<std::string, Dim> values;
  for (const SymbolSource &symbol : program->symbols)
    values.emplace(symbol.name, symbols[values.size()]);
  for (const std::string &name : program->dataSymbols)
    values.emplace(name, symbols[values.size()]);
  return values;
}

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
        cache ? cache->lookUp(module, pipeline, compile) : compile());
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

std::map<std::string, Dim>
Variants::bindSymbols(std::span<const Tensor> given) const {
  if (given.size() > inputs.size())
    invalid("the model has {0} input(s), but {1} were given", inputs.size(),
            given.size());
  auto mismatch = [&](size_t i) {
    invalid("input \"{0}\" should be {1}, but is {2}", inputs[i].name,
            inputs[i].type.str(), given[i].type().str());
  };
  std::map<std::string, Dim> values;
  std::map<std::string, std::string> origins;
  for (auto [i, port] : llvm::enumerate(inputs)) {
    if (i >= given.size() || !given[i]) {
      if (!port.hasDefault)
        invalid("input \"{0}\" is missing", port.name);
      continue;
    }
    if (given[i].dtype() != port.type.dtype ||
        given[i].shape().size() != port.type.shape.size())
      mismatch(i);
    for (auto [dim, size] : llvm::zip(port.type.shape, given[i].shape())) {
      std::optional<std::string> symbol = dim.symbolName();
      if (!symbol)
        continue;
      origins.emplace(*symbol, port.name);
      const Dim &known = values.emplace(*symbol, size).first->second;
      if (known != size)
        invalid("the symbol \"{0}\" is {1} in input \"{2}\", but {3} in input "
                "\"{4}\"",
                *symbol, known.str(), origins[*symbol], size, port.name);
    }
  }
  for (auto [i, tensor] : llvm::enumerate(given))
    for (auto [dim, size] : llvm::zip(inputs[i].type.shape, tensor.shape()))
      if (dim.substitute(values) != size)
        mismatch(i);
  return values;
}

Plan Variants::plan(std::span<const Tensor> given, unsigned threads) {
  std::map<std::string, Dim> values = bindSymbols(given);
  Specialization variant;
  for (auto [tensor, port] : llvm::zip(given, inputs))
    if (tensor && port.hasDefault)
      variant.fed.insert(port.name);

  std::vector<int64_t> sizes(1);
  for (const Port &port : llvm::concat<Port>(outputs, inputs))
    sizes.resize(sizes.size() + port.type.shape.size());
  Plan plan;
  while (true) {
    plan = {programFor(variant)};
    for (const SymbolSource &symbol : plan.program->symbols)
      plan.symbols.push_back(values.at(symbol.name).value());
    plan.symbols.resize(plan.symbols.size() + plan.program->dataSymbols.size());
    int64_t failure =
        plan.program->code.sizes(plan.symbols.data(), threads, sizes.data());
    if (failure == 0)
      break;
    if (failure == RLX_NO_MEMORY)
      unsupported("out of memory: these inputs make a tensor that is too large "
                  "to address");
    const Condition &guard = plan.program->guards[failure - 1];
    if (!pinStretchedSizes(guard, values, variant))
      invalid("{0}", describeFailure(guard, values));
  }
  plan.arenaBytes = sizes[0];
  auto next = sizes.begin() + 1;
  for (const Port &port : outputs) {
    plan.outputShapes.emplace_back(next, next + port.type.rank());
    next += port.type.rank();
  }
  return plan;
}

} // namespace rlx
