#include "rlx/Transforms.h"

#include "builder/GraphAccess.h"
#include "codegen/Blame.h"
#include "codegen/Reproducer.h"
#include "dialect/Bodies.h"
#include "dialect/Model.h"
#include "dialect/Weights.h"
#include "ir/Fail.h"
#include "passes/Passes.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"

namespace rlx {
namespace {

/// Applies `change` to a copy, which replaces `graph` if all goes well.
void transform(Graph &graph, llvm::function_ref<void(mlir::ModuleOp)> change) {
  Graph copy = graph.clone();
  mlir::ModuleOp module = detail::GraphAccess::module(copy);
  change(module);
  modelFunction(module);
  releaseUnusedWeights(module);
  graph = std::move(copy);
}

void runPasses(mlir::ModuleOp module, Error::Kind failure,
               AddPasses addPasses) {
  auto manager = mlir::PassManager::on<mlir::ModuleOp>(
      module.getContext(), mlir::PassManager::Nesting::Implicit);
  addPasses(manager);
  throwOnFailure(*module.getContext(), failure,
                 [&] { return manager.run(module); });
}

template <typename Names>
std::string listed(const Names &names) {
  return names.empty() ? "none" : "'" + llvm::join(names, "', '") + "'";
}

Shape inputShape(const std::vector<Port> &inputs, const std::string &name) {
  std::vector<std::string> names;
  for (const Port &input : inputs) {
    if (input.name == name)
      return input.type.shape;
    names.push_back(input.name);
  }
  invalid("the model has no input '{0}'; it has {1}", name, listed(names));
}

} // namespace

void runPipeline(Graph &graph, std::string_view pipeline) {
  registerAllPasses();
  auto addPasses = [&](mlir::OpPassManager &manager) {
    std::string problem;
    llvm::raw_string_ostream stream(problem);
    if (failed(mlir::parsePassPipeline(pipeline, manager, stream)))
      invalid("cannot read the pipeline '{0}': {1}", pipeline,
              llvm::StringRef(problem).trim());
  };
  // The user chose the passes, which may not suit the graph or each other.
  transform(graph, [&](mlir::ModuleOp module) {
    runPasses(module, Error::Kind::Invalid, addPasses);
  });
}

void optimize(Graph &graph, const OptimizeOptions &options) {
  auto addPasses = [&](mlir::OpPassManager &manager) {
    addPortablePasses(manager, {options.level, options.foldConstants,
                                options.eliminateDeadCode});
  };
  reproducibly(detail::GraphAccess::module(graph), addPasses, [&] {
    transform(graph, [&](mlir::ModuleOp module) {
      blameCompiler(module, [&] {
        runPasses(module, Error::Kind::Internal, addPasses);
        modelFunction(module);
      });
    });
  });
}

void pinDims(Graph &graph, const std::map<std::string, int64_t> &dims) {
  if (dims.empty())
    return;
  std::set<std::string> known;
  for (const Port &input : graph.inputs())
    for (const Dim &size : input.type.shape)
      known.merge(size.symbols());

  std::vector<std::string> pins;
  for (const auto &[name, value] : dims) {
    if (!known.contains(name))
      invalid("the model has no dimension '{0}'; it has {1}", name,
              listed(known));
    if (value < 0)
      invalid("dimension '{0}' cannot be negative, found {1}", name, value);
    pins.push_back(name + "=" + std::to_string(value));
  }

  std::map<std::string, Dim> values(dims.begin(), dims.end());
  try {
    transform(graph, [&](mlir::ModuleOp module) {
      pinSymbols(modelFunction(module), values);
      throwOnFailure(*module.getContext(), Error::Kind::Invalid,
                     [&] { return mlir::verify(module); });
    });
  } catch (const Error &error) {
    throw Error(error.kind(),
                "with " + llvm::join(pins, ", ") + ": " + error.what());
  }
}

void pinShapes(Graph &graph,
               const std::map<std::string, std::vector<int64_t>> &shapes) {
  std::vector<Port> inputs = graph.inputs();
  std::map<std::string, int64_t> dims;
  for (const auto &[name, sizes] : shapes) {
    Shape shape = inputShape(inputs, name);
    if (shape.size() != sizes.size())
      invalid("input '{0}' has shape {1}, of rank {2}, but was given rank {3}",
              name, str(shape), shape.size(), sizes.size());
    for (auto [dim, size] : llvm::zip(shape, sizes))
      if (auto symbol = dim.symbolName())
        if (int64_t first = dims.emplace(*symbol, size).first->second;
            first != size)
          invalid("dimension '{0}' is given as both {1} and {2}", *symbol,
                  first, size);
  }

  // Constants and expressions can be checked only once all symbols are known.
  std::map<std::string, Dim> values(dims.begin(), dims.end());
  for (const auto &[name, sizes] : shapes)
    for (auto [axis, dim] : llvm::enumerate(inputShape(inputs, name))) {
      Dim pinned = dim.substitute(values);
      if (!pinned.isConstant())
        invalid("axis {0} of input '{1}' is {2}: pin {3} too", axis, name,
                dim.str(), listed(pinned.symbols()));
      if (pinned != sizes[axis])
        invalid("axis {0} of input '{1}' has size {2}, but was given {3}", axis,
                name, pinned.value(), sizes[axis]);
    }
  pinDims(graph, dims);
}

} // namespace rlx
