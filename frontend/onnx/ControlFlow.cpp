// If, Loop and Scan.

#include "frontend/onnx/Ragged.h"
#include "frontend/onnx/Repetition.h"
#include "frontend/onnx/Sizes.h"

#include "llvm/Support/SaveAndRestore.h"

namespace rlx::importer {
namespace {

/// Thrown when an If cannot have both of its branches as bodies.
struct OneBranch {
  bool first;
  std::string reason;
  /// Whether the other can never run.
  bool isCertain = false;
};

class Branches {
public:
  explicit Branches(Call &call)
      : call(call), node(call.node), condition(node.input(0)),
        graphs{&call.body("else_branch"), &call.body("then_branch")} {
    for (const onnx::GraphProto *branch : graphs)
      if (branch->output_size() != call.proto.output_size())
        invalid("the node has {0} output(s), but the graph '{1}' has {2}",
                call.proto.output_size(), branch->name(),
                branch->output_size());
    if (condition.dtype() != DType::Bool)
      invalid("expected a bool as the condition, found {0}",
              condition.type().str());
  }

  /// Exporters guard ops that fit only some shapes by an If, so a branch may be
  /// invalid, or give another rank than the other.
  Items import() {
    if (std::optional<Shape> flags = node.folder.dims(condition);
        flags && flags->size() == 1)
      if (auto known = node.folder.facts().valueOf(flags->front()))
        return inlined(*known != 0);
    try {
      return asBodies();
    } catch (const OneBranch &only) {
      if (only.isCertain) {
        require(only.first ? condition : apply(Function::Not, condition),
                only.reason);
        return inlined(only.first);
      }
      return inlined(node.bets.choose(
          flagOf(condition), only.first, [&](int64_t side) -> std::string {
            return llvm::formatv("the condition is {0}, as {1}", side != 0,
                                 only.reason);
          }));
    }
  }

private:
  Items inlined(bool side) { return call.inlined(*graphs[side], {}, side); }

  Items asBodies() {
    Values values = ifElse(
        condition, [&] { return build(true); }, [&] { return build(false); });
    for (auto [result, other] : llvm::zip(results[0], results[1]))
      ragged::generalize(result, other);
    return unflatten(results[0], values);
  }

  Values build(bool side) {
    int64_t bets = node.bets.betCount;
    try {
      call.walker.search([&] { results[side] = inlined(side); });
    } catch (const Error &error) {
      if (error.kind() != Error::Kind::Invalid)
        throw;
      throw OneBranch{!side,
                      llvm::formatv("the branch for {0} is invalid: {1}", side,
                                    error.what()),
                      node.bets.betCount == bets};
    }
    if (!side && !haveOneForm(results[0], results[1])) {
      for (auto [a, b] : llvm::zip(results[0], results[1]))
        if (a.kind == Item::Tail || b.kind == Item::Tail)
          throw NeedsSequence();
      throw OneBranch{true, "the branches' results differ in rank"};
    }
    return flatten(results[side]);
  }

  Call &call;
  Node &node;
  Value condition;
  std::array<const onnx::GraphProto *, 2> graphs;
  std::array<Items, 2> results;
};

/// The outputs of `body` from `first` on.
std::vector<const onnx::ValueInfoProto *>
outputsFrom(const onnx::GraphProto &body, size_t first) {
  auto outputs =
      llvm::make_pointer_range(llvm::drop_begin(body.output(), first));
  return {outputs.begin(), outputs.end()};
}

Repetition::Step stepOf(Value proceed, llvm::ArrayRef<Item> results,
                        size_t carried) {
  Repetition::Step step{proceed, results.take_front(carried)};
  llvm::transform(results.drop_front(carried), std::back_inserter(step.stacked),
                  tensorOf);
  return step;
}

/// The body's condition counts even if the loop has none to start from. The
/// spec says otherwise, but ONNX Runtime honours it, and onnxscript's `break`
/// relies on that.
Items loopOp(Call &call) {
  Node &node = call.node;
  const onnx::GraphProto &body = call.body("body");
  Repetition plan{node.optionalInput(0), node.optionalInput(1)};
  for (size_t i = 2; i < call.inputs.size(); ++i) {
    node.optionalInput(i);
    plan.initial.push_back(call.inputs[i]);
  }
  size_t count = plan.initial.size();
  if (std::cmp_less_equal(body.output_size(), count) ||
      std::cmp_less(body.input_size(), count + 2))
    invalid("the body has too few inputs or outputs for {0} carried value(s)",
            count);
  plan.stacks = outputsFrom(body, count + 1);
  return plan.run(call, [&](Value number, const Items &carried, int64_t part) {
    Items arguments{number, node.full({DType::Bool, {}}, true)};
    // Some models declare these two as vectors.
    for (int i : {0, 1})
      if (body.input(i).type().tensor_type().shape().dim_size() == 1)
        arguments[i] = reshape(arguments[i].tensor, {1});
    llvm::append_range(arguments, carried);
    Items results = call.inlined(body, arguments, part);
    return stepOf(tensorOf(results[0]), llvm::ArrayRef(results).drop_front(),
                  count);
  });
}

Value reversed(Value x) { return slice(x, 0, x.dim(0) - 1, x.dim(0), -1); }

/// A list attribute of Scan, which has `count` zeros by default.
Ints perValue(Node &node, const char *name, int64_t count) {
  Ints values = node.find<Ints>(name).value_or(Ints(count, 0));
  if (std::ssize(values) != count)
    invalid("expected {0} value(s) in attribute '{1}', found {2}", count, name,
            values.size());
  return values;
}

/// `inputs` are the states, and then the tensors to scan. With `length`, only
/// so many of their entries count, and the stacks are filled up with zeros.
Values scan(Call &call, const Values &inputs, Value length = {}) {
  Node &node = call.node;
  const onnx::GraphProto &body = call.body("body");
  int64_t count = countAttr(node, "num_scan_inputs");
  int64_t states = std::ssize(inputs) - count;
  if (states < 0 || states > body.output_size())
    invalid("{0} inputs to scan do not fit the node and its body", count);

  Values scanned(inputs.begin() + states, inputs.end());
  Ints backwards = perValue(
      node, node.opset < 9 ? "directions" : "scan_input_directions", count);
  Dim whole = scanned[0].dim(perValue(node, "scan_input_axes", count)[0]);
  Dim used = length ? sizeFrom(length) : whole;
  for (auto [x, axis, isBackwards] : llvm::zip(
           scanned, perValue(node, "scan_input_axes", count), backwards)) {
    requireEqual(node.graph, whole, x.dim(axis),
                 "the inputs to scan differ in length");
    x = slice(moveAxis(x, axis, 0), 0, 0, used);
    x = isBackwards ? reversed(x) : x;
  }

  node.folder.facts().addNonNegative(used);
  Repetition plan{valueOf(node, used),
                  {},
                  {inputs.begin(), inputs.begin() + states},
                  outputsFrom(body, states)};
  Values results =
      flatten(plan.run(call, [&](Value number, Items arguments, int64_t part) {
        for (Value x : scanned)
          arguments.emplace_back(select(x, 0, number));
        Items given = call.inlined(body, arguments, part);
        llvm::for_each(given, tensorOf);
        return stepOf({}, given, states);
      }));

  int64_t stacks = body.output_size() - states;
  for (auto [y, axis, isBackwards] :
       llvm::zip(llvm::drop_begin(results, states),
                 perValue(node, "scan_output_axes", stacks),
                 perValue(node, "scan_output_directions", stacks))) {
    if (Shape none(y.rank(), 0), after = none; length) {
      after[0] = whole - y.dim(0);
      y = pad(y, none, after);
    }
    y = moveAxis(isBackwards ? reversed(y) : y, 0, axis);
  }
  return results;
}

/// Opset 8 scans each entry of a batch.
Items scanBatch(Call &call) {
  Node &node = call.node;
  Values inputs{node.input(1)};
  while (inputs.size() + 1 < call.inputs.size())
    inputs.push_back(node.input(inputs.size() + 1));
  Value lengths = node.optionalInput(0);
  Repetition plan{.trips = valueOf(node, inputs[0].dim(0)),
                  .stacks = outputsFrom(call.body("body"), 0)};
  return plan.run(call, [&](Value number, const Items &, int64_t part) {
    llvm::SaveAndRestore entry(node.bets.site, node.bets.site.inner(part));
    Values entries;
    for (Value x : inputs)
      entries.push_back(select(x, 0, number));
    return Repetition::Step{
        .stacked = scan(call, entries,
                        lengths ? select(lengths, 0, number) : lengths)};
  });
}

Items scanOp(Call &call) {
  if (call.node.opset < 9)
    return scanBatch(call);
  Values results = scan(call, call.node.inputs());
  return {results.begin(), results.end()};
}

} // namespace

std::vector<CallHandler> controlHandlers() {
  return {
      {"If", [](Call &call) { return Branches(call).import(); }},
      {"Loop", loopOp, true},
      {"Scan", scanOp},
  };
}

} // namespace rlx::importer
