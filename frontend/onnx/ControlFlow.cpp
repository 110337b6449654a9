// If, Loop and Scan.

#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Walker.h"

namespace rlx::importer {
namespace {

/// A loop that carries a sequence is unrolled up to this many trips.
constexpr int64_t maxUnrolled = 256;

/// The tensors that stand for `items` at the border of a body.
Values flatten(llvm::ArrayRef<Item> items) {
  Values values;
  for (const Item &item : items) {
    if (item.tensor)
      values.push_back(item.tensor);
    llvm::append_range(values, item.elements);
  }
  return values;
}

/// The reverse, for items of the same form.
Items unflatten(Items items, const Values &values) {
  auto next = values.begin();
  for (Item &item : items) {
    if (item.tensor)
      item.tensor = *next++;
    for (Value &element : item.elements)
      element = *next++;
  }
  return items;
}

bool haveOneForm(const Items &a, const Items &b) {
  return llvm::equal(a, b,
                     [](const Item &x, const Item &y) {
                       return x.kind == y.kind &&
                              x.elements.size() == y.elements.size();
                     }) &&
         llvm::equal(flatten(a), flatten(b),
                     [](Value x, Value y) { return x.rank() == y.rank(); });
}

std::optional<int64_t> knownNumber(Node &node, Value value) {
  std::optional<Shape> known = node.folder.dims(value);
  if (!known || known->size() != 1 || !isStatic(*known))
    return std::nullopt;
  return known->front().value();
}

/// `graph` as the whole of a body.
Items importBody(Call &call, const onnx::GraphProto &graph,
                 const Items &arguments) {
  Items results;
  call.walker.search([&] { results = call.inlined(graph, arguments); });
  return results;
}

/// Thrown when an If can keep only one of its branches.
struct OneBranch {
  /// Unset if either might do.
  std::optional<bool> which;
  std::string reason;
};

/// Exporters guard ops that fit only some shapes by an If, so a branch may be
/// invalid, or give another rank than the rest of the graph can take. Then the
/// other is kept, and the run checks that the condition agrees.
Items ifOp(Call &call) {
  Value condition = call.node.input(0);
  std::array branches{&call.body("else_branch"), &call.body("then_branch")};
  for (const onnx::GraphProto *branch : branches)
    if (branch->output_size() != call.proto.output_size())
      invalid("the node has {0} output(s), but the graph '{1}' has {2}",
              call.proto.output_size(), branch->name(), branch->output_size());
  if (condition.dtype() != DType::Bool)
    invalid("expected a bool as the condition, found {0}",
            condition.type().str());
  if (std::optional<int64_t> known = knownNumber(call.node, condition))
    return call.inlined(*branches[*known], {});

  std::array<Items, 2> results;
  auto build = [&](bool side) {
    try {
      results[side] = importBody(call, *branches[side], {});
    } catch (const Error &error) {
      if (error.kind() != Error::Kind::Invalid)
        throw;
      throw OneBranch{!side,
                      std::string("that one is invalid: ") + error.what()};
    }
    if (!side && !haveOneForm(results[0], results[1]))
      throw OneBranch{{}, "their results differ in rank"};
    return flatten(results[side]);
  };
  try {
    Values values = ifElse(
        condition, [&] { return build(true); }, [&] { return build(false); });
    return unflatten(results[0], values);
  } catch (const OneBranch &only) {
    bool side = only.which ? *only.which : call.walker.guess();
    require(side ? condition : apply(Function::Not, condition),
            llvm::formatv("the condition is {0}, but only the other branch "
                          "was compiled, as {1}",
                          !side, only.reason));
    return call.inlined(*branches[side], {});
  }
}

class Loop {
public:
  explicit Loop(Call &call)
      : call(call), node(call.node), body(call.body("body")),
        trips(node.optionalInput(0)), condition(node.optionalInput(1)) {
    for (size_t i = 2; i < call.inputs.size(); ++i) {
      node.optionalInput(i);
      initial.push_back(call.inputs[i]);
    }
    if (body.output_size() <= std::ssize(initial) ||
        body.input_size() < std::ssize(initial) + 2)
      invalid("the body has too few inputs or outputs for {0} carried value(s)",
              initial.size());
  }

  Items import() {
    std::optional<int64_t> count = trips ? knownNumber(node, trips) : 0;
    bool carriesMore = llvm::any_of(
        initial, [](const Item &item) { return item.kind != Item::Tensor; });
    if (carriesMore && count > 0 && count <= maxUnrolled && isTrue(condition)) {
      if (std::optional<Items> results = unroll(*count))
        return *results;
    }
    return roll();
  }

private:
  bool isTrue(Value flag) { return !flag || knownNumber(node, flag) == 1; }

  /// The body's inputs. Some models declare the first two as vectors.
  Items arguments(Value number, const Items &carried) {
    Items items{number, node.graph.full({DType::Bool, {}}, true)};
    for (int i : {0, 1})
      if (body.input(i).type().tensor_type().shape().dim_size() == 1)
        items[i] = reshape(items[i].tensor, {1});
    llvm::append_range(items, carried);
    return items;
  }

  /// Without a condition to start from, the spec ignores that of the body.
  Value proceeds(const Items &results) {
    return condition ? tensorOf(results[0]) : Value();
  }

  /// Nothing if only a run can tell when the loop ends.
  std::optional<Items> unroll(int64_t count) {
    Checkpoint start(node.graph);
    Items carried = initial;
    std::vector<Values> parts(body.output_size() - 1 - initial.size());
    for (int64_t number = 0; number < count; ++number) {
      Items results =
          call.inlined(body, arguments(valueOf(node, number), carried));
      std::copy_n(results.begin() + 1, carried.size(), carried.begin());
      for (auto [list, part] :
           llvm::zip(parts, llvm::drop_begin(results, carried.size() + 1)))
        list.push_back(tensorOf(part));
      if (isTrue(proceeds(results)))
        continue;
      if (knownNumber(node, proceeds(results)) == 0)
        break;
      start.restore();
      return std::nullopt;
    }
    for (const Values &list : parts)
      carried.emplace_back(stackOf(Item::list(list)));
    return carried;
  }

  /// What a trip appends to a carried sequence is stacked, after the scans.
  Items roll() {
    Values tensors;
    for (const Item &item : initial)
      if (item.kind == Item::Tensor)
        tensors.push_back(item.tensor);
    Values values = loop(trips ? trips : valueOf(node, INT64_MAX), condition,
                         tensors, std::bind_front(&Loop::trip, this));
    auto tensor = values.begin(), scan = tensor + std::ssize(tensors);
    auto tail = scan + (body.output_size() - 1 - std::ssize(initial));
    Items scans(scan, tail), results;
    for (const Item &item : initial)
      results.push_back(item.kind == Item::Tensor ? *tensor++
                                                  : appended(item, *tail++));
    llvm::append_range(results, scans);
    return results;
  }

  static Item appended(const Item &sequence, Value tails) {
    Shape shape = subShape(tails.shape(), 1, tails.rank());
    shape[0] = shape[0] * tails.dim(0);
    Value added = reshape(tails, shape);
    bool isEmpty = sequence.kind == Item::List && sequence.elements.empty();
    return Item::stack(isEmpty ? added : cat({stackOf(sequence), added}, 0));
  }

  Trip trip(Value number, const Values &tensors) {
    Items carried;
    auto tensor = tensors.begin();
    for (auto [index, item] : llvm::enumerate(initial))
      carried
          .emplace_back(item.kind == Item::Tensor ? Item(*tensor++)
                                                  : Item::Tail)
          .origin = index;
    Items results = importBody(call, body, arguments(number, carried));
    Trip next{.proceed = proceeds(results)};
    if (!trips && isTrue(condition) && isTrue(next.proceed))
      invalid("the loop never ends");
    for (const Item &scan : llvm::drop_begin(results, carried.size() + 1))
      next.stacked.push_back(tensorOf(scan));
    for (auto [given, result] : llvm::zip(carried, llvm::drop_begin(results)))
      if (given.kind == Item::Tensor)
        next.carried.push_back(tensorOf(result));
      else if (result.kind == Item::Tail && result.origin == given.origin)
        next.stacked.push_back(stackOf(Item::list(result.elements)));
      else
        unsupported("a loop of unknown length can only append to a sequence");
    return next;
  }

  Call &call;
  Node &node;
  const onnx::GraphProto &body;
  Value trips, condition;
  Items initial;
};

Value reversed(Value x) { return slice(x, 0, x.dim(0) - 1, x.dim(0), -1); }

/// A list attribute of Scan, which has `count` zeros by default.
Ints perValue(Node &node, const char *name, int64_t count) {
  Ints values = node.find<Ints>(name).value_or(Ints(count, 0));
  if (std::ssize(values) != count)
    invalid("expected {0} value(s) in attribute '{1}', found {2}", count, name,
            values.size());
  return values;
}

/// `inputs` are the states, and then the tensors to scan.
Values scan(Call &call, const Values &inputs) {
  Node &node = call.node;
  const onnx::GraphProto &body = call.body("body");
  int64_t count = countAttr(node, "num_scan_inputs");
  int64_t states = std::ssize(inputs) - count;
  if (states < 0 || states > body.output_size())
    invalid("{0} inputs to scan do not fit the node and its body", count);
  Values scanned(inputs.begin() + states, inputs.end());
  Ints backwards = perValue(
      node, node.opset < 9 ? "directions" : "scan_input_directions", count);
  for (auto [x, axis, isBackwards] : llvm::zip(
           scanned, perValue(node, "scan_input_axes", count), backwards)) {
    x = isBackwards ? reversed(moveAxis(x, axis, 0)) : moveAxis(x, axis, 0);
    requireEqual(node.graph, scanned[0].dim(0), x.dim(0),
                 "the inputs to scan differ in length");
  }
  auto trip = [&](Value number, const Values &carried) {
    Items arguments(carried.begin(), carried.end());
    for (Value x : scanned)
      arguments.emplace_back(select(x, 0, number));
    Trip next;
    for (const Item &result : importBody(call, body, arguments))
      (std::ssize(next.carried) < states ? next.carried : next.stacked)
          .push_back(tensorOf(result));
    return next;
  };
  Values results = loop(node.graph, scanned[0].dim(0),
                        {inputs.begin(), inputs.begin() + states}, trip);
  int64_t stacks = body.output_size() - states;
  for (auto [y, axis, isBackwards] :
       llvm::zip(llvm::drop_begin(results, states),
                 perValue(node, "scan_output_axes", stacks),
                 perValue(node, "scan_output_directions", stacks)))
    y = moveAxis(isBackwards ? reversed(y) : y, 0, axis);
  return results;
}

/// Opset 8 scans each entry of a batch.
Values scanBatch(Call &call) {
  Node &node = call.node;
  if (node.has(0))
    unsupported("sequence lengths are not supported");
  Values inputs{node.input(1)};
  while (inputs.size() + 1 < call.inputs.size())
    inputs.push_back(node.input(inputs.size() + 1));
  return loop(node.graph, inputs[0].dim(0), {},
              [&](Value number, const Values &) {
                Values entries;
                for (Value x : inputs)
                  entries.push_back(select(x, 0, number));
                return Trip{.stacked = scan(call, entries)};
              });
}

Items scanOp(Call &call) {
  Values results =
      call.node.opset < 9 ? scanBatch(call) : scan(call, call.node.inputs());
  return {results.begin(), results.end()};
}

} // namespace

std::vector<CallHandler> controlHandlers() {
  return {
      {"If", ifOp},
      {"Loop", [](Call &call) { return Loop(call).import(); }},
      {"Scan", scanOp},
  };
}

} // namespace rlx::importer
