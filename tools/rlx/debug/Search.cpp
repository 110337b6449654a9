// Making a tensor an output changes what is fused and rewritten around it, and
// can hide a fault. So the search has two steps. The first compiles all nodes
// apart, on the evaluator's inputs, where no error builds up. The second cuts
// the model in one place at a time, and leaves the rest of it as it was.

#include "tools/rlx/debug/Search.h"

#include "builder/GraphAccess.h"
#include "rlx/Evaluate.h"
#include "rlx/Transforms.h"
#include "tools/rlx/Progress.h"

namespace rlx::cli {
namespace {

/// Each costs a compilation.
constexpr int maxSuspects = 16;

std::vector<mlir::Value> resultsOf(llvm::ArrayRef<Node> nodes) {
  std::vector<mlir::Value> results;
  for (const Node &node : nodes)
    llvm::append_range(results, node.results);
  return results;
}

bool agree(llvm::ArrayRef<Tensor> actual, llvm::ArrayRef<Tensor> expected,
           double tolerance) {
  return llvm::equal(actual, expected, [&](const Tensor &a, const Tensor &b) {
    return Difference::between(a, b).size <= tolerance;
  });
}

/// A count up to `high` that `holds` for, but not for the one before it. It
/// must hold for `high`, and not for 0.
size_t findEdge(size_t high, llvm::function_ref<bool(size_t)> holds) {
  size_t low = 0;
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

/// The titles of those of `nodes` that `value` depends on.
std::vector<std::string> ancestorsOf(mlir::Value value,
                                     llvm::ArrayRef<Node> nodes) {
  llvm::DenseSet<mlir::Value> needed{value};
  std::vector<std::string> ancestors;
  for (const Node &node : llvm::reverse(nodes))
    if (llvm::any_of(node.results, [&](mlir::Value result) {
          return needed.contains(result);
        })) {
      ancestors.push_back(node.title());
      needed.insert_range(node.inputs);
    }
  std::ranges::reverse(ancestors);
  return ancestors;
}

} // namespace

Search::Search(const Graph &model, llvm::ArrayRef<Tensor> inputs,
               CompileOptions options, double tolerance)
    : model(model), inputs(inputs), options(std::move(options)),
      tolerance(tolerance),
      block(detail::GraphAccess::state(model).function().front()),
      nodes(nodesOf(block)) {
  Progress progress("evaluating");
  for (const Node &node : nodes)
    for (mlir::Value result : node.results)
      makers[result] = &node;
  std::vector<mlir::Value> wanted = resultsOf(nodes);
  llvm::append_range(wanted, block.getTerminator()->getOperands());
  Piece whole(model, nodes, {}, wanted, Tensors());
  reference = whole.byValue(evaluate(whole.graph, inputs));
  for (auto [argument, tensor] : llvm::zip(block.getArguments(), inputs))
    if (tensor)
      reference[argument] = tensor;
}

std::vector<Tensor> Search::outputs() const {
  std::vector<Tensor> tensors;
  for (mlir::Value value : block.getTerminator()->getOperands())
    tensors.push_back(reference.at(value));
  return tensors;
}

Finding Search::findDeparture() const {
  auto [node, difference] = checkEachNode();
  return node ? blame(*node, difference) : bisect();
}

/// Looks further inside a branch or a loop.
Finding Search::blame(const Node &node, const Difference &difference) const {
  if (std::optional<Graph> inlined =
          withBodyInlined(model, node.ops.front(), reference)) {
    Search inner(*inlined, inputs, options, tolerance);
    if (!agree(compile(*inlined, options).run(inputs), inner.outputs(),
               tolerance))
      return inner.findDeparture();
  }
  return {mlir::isa<LoopOp>(node.ops.front()) ? Finding::Trips : Finding::Alone,
          {node.title()},
          difference};
}

std::pair<const Node *, Difference> Search::checkEachNode() const {
  Progress progress("checking each node");
  std::vector<mlir::Value> all = resultsOf(nodes);
  Piece apart(model, nodes, all, all, reference);
  Tensors results;
  try {
    results = apart.byValue(
        compile(apart.graph, options).run(apart.inputsFrom(reference)));
  } catch (const Error &error) {
    // Some node has given a wrong size, which the next one's input lacks.
    if (error.kind() == Error::Kind::Invalid)
      return {};
    throw;
  }
  int suspects = 0;
  for (const Node &node : nodes) {
    Difference difference = worstOf(node, results).second;
    if (difference.size <= tolerance)
      continue;
    if (movesOutputs(node, results))
      return {&node, difference};
    if (++suspects == maxSuspects)
      break;
  }
  return {};
}

/// A sum that cancels is all rounding, and yet harms nothing.
bool Search::movesOutputs(const Node &node, const Tensors &results) const {
  Tensors own;
  for (mlir::Value result : node.results) {
    own[result] = results.at(result);
    if (llvm::is_contained(result.getUsers(), block.getTerminator()) ||
        own[result].type() != reference.at(result).type())
      return true;
  }
  Nodes later = Nodes(nodes).drop_front(&node - nodes.data() + 1);
  if (later.empty())
    return false;
  Piece rest = cutOut(later);
  Executable executable = compile(rest.graph, options);
  std::vector<Tensor> before = executable.run(rest.inputsFrom(reference));
  try {
    // Many nodes may each have a share in what the outputs show.
    return !agree(executable.run(rest.inputsFrom(changed(own))), before,
                  tolerance / 10);
  } catch (const Error &) {
    return true;
  }
}

Finding Search::bisect() const {
  std::optional<Progress> progress("bisecting");
  auto departs = [&](Nodes part) {
    return worstOf(part, run(part)).second.size > tolerance;
  };
  Nodes part = nodes;
  if (!departs(part))
    return {Finding::Nowhere};
  // An error may sink below the tolerance and rise again, and a bisection would
  // find any of its rises.
  if (Nodes early = upToFirstDeparture(); departs(early))
    part = early;
  part = part.take_front(findEdge(part.size(), [&](size_t count) {
    return departs(part.take_front(count));
  }));
  if (amplifies(part.back(), run(part.drop_back())))
    return {Finding::Rounding,
            {part.back().title()},
            worstOf(part, run(part)).second};
  part = part.take_back(findEdge(part.size(), [&](size_t count) {
    return departs(part.take_back(count));
  }));
  auto [value, difference] = worstOf(part, run(part));
  progress.reset();
  if (part.size() == 1)
    return blame(part.front(), difference);
  return {Finding::Together, ancestorsOf(value, part), difference};
}

/// By one run of the whole model, with each node's results as outputs. Only a
/// leap counts, as rounding passes the tolerance in any sum that cancels.
Search::Nodes Search::upToFirstDeparture() const {
  Piece whole(model, nodes, {}, resultsOf(nodes), reference);
  Tensors results = whole.byValue(
      compile(whole.graph, options).run(whole.inputsFrom(reference)));
  for (auto [index, node] : llvm::enumerate(nodes))
    if (worstOf(node, results).second.size > tolerance &&
        !amplifies(node, results))
      return Nodes(nodes).take_front(index + 1);
  return nodes;
}

/// Whether the evaluator too goes far astray at `node`, given these operands.
bool Search::amplifies(const Node &node, const Tensors &operands) const {
  Piece piece = cutOut(node);
  optimize(piece.graph, {.level = 1});
  Tensors results =
      piece.byValue(evaluate(piece.graph, piece.inputsFrom(changed(operands))));
  return worstOf(node, results).second.size > tolerance / 2;
}

Piece Search::cutOut(Nodes part) const {
  llvm::SetVector<mlir::Value> fed;
  for (const Node &node : part)
    for (mlir::Value input : node.inputs)
      if (const Node *maker = makerOf(input); maker && maker < part.begin())
        fed.insert(input);
  std::vector<mlir::Value> live = resultsOf(part);
  llvm::erase_if(live, [&](mlir::Value value) {
    return llvm::none_of(value.getUsers(), [&](mlir::Operation *user) {
      return part.back().ops.back()->isBeforeInBlock(user);
    });
  });
  return {model, part, fed.getArrayRef(), live, reference};
}

Tensors Search::run(Nodes part) const {
  if (part.empty())
    return Tensors();
  Piece piece = cutOut(part);
  return piece.byValue(
      compile(piece.graph, options).run(piece.inputsFrom(reference)));
}

std::pair<mlir::Value, Difference>
Search::worstOf(Nodes part, const Tensors &results) const {
  std::pair<mlir::Value, Difference> worst;
  for (mlir::Value value : resultsOf(part))
    if (Tensor result = results.lookup(value))
      if (Difference difference =
              Difference::between(result, reference.at(value));
          difference.size > worst.second.size)
        worst = {value, difference};
  return worst;
}

Tensors Search::changed(const Tensors &changes) const {
  Tensors all = changes;
  all.insert_range(reference);
  return all;
}

std::string Search::findNan(size_t output) const {
  mlir::Value source = block.getTerminator()->getOperand(output);
  llvm::DenseSet<mlir::Value> carriers{source};
  for (const Node &node : llvm::reverse(nodes))
    for (mlir::Value result : node.results) {
      if (!carriers.contains(result))
        continue;
      source = result;
      for (mlir::Value input : node.inputs)
        if (hasNan(reference.lookup(input)))
          carriers.insert(input);
    }
  for (auto [argument, port] : llvm::zip(block.getArguments(), model.inputs()))
    if (carriers.contains(argument))
      return "input '" + port.name + "'";
  const Node *node = makerOf(source);
  if (!node)
    return "the model's constants";
  if (std::optional<Graph> inlined =
          withBodyInlined(model, node->ops.front(), reference)) {
    Search inner(*inlined, inputs, options, tolerance);
    for (auto [index, tensor] : llvm::enumerate(inner.outputs()))
      if (hasNan(tensor))
        return inner.findNan(index);
  }
  return node->title();
}

} // namespace rlx::cli
