// Sequences and optionals inside a graph. A sequence is a list of values while
// its length and the positions are known, and otherwise one stacked tensor.

#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Walker.h"

namespace rlx::importer {
namespace {

/// SplitToSequence makes a stack of more parts than this.
constexpr int64_t maxListLength = 4096;

void checkSequence(const Item &item) {
  if (item.kind == Item::Tail)
    unsupported("a loop of unknown length can only append to a sequence");
  if (item.kind != Item::List && item.kind != Item::Stack)
    invalid("expected a sequence");
}

Item firstInput(Call &call) {
  call.node.optionalInput(0);
  return call.inputs.empty() ? Item::Absent : call.inputs[0];
}

Dim lengthOf(const Item &sequence) {
  checkSequence(sequence);
  return sequence.kind == Item::List ? std::ssize(sequence.elements)
                                     : sequence.tensor.dim(0);
}

/// Input `index` as a position from the front, of which there are `places`.
Dim position(Node &node, size_t index, const Dim &length, const Dim &places) {
  Value given = cast(reshape(node.input(index), {}), DType::I64);
  Dim place = sizeFrom(where(given < 0, given + node.operand(length), given));
  requireAtLeast(node.graph, place, 0, "the position is before the sequence");
  requireAtLeast(node.graph, places, place + 1,
                 "the position is past the sequence");
  return place;
}

/// Puts `added` in the place of `removed` elements.
Item splice(Item sequence, const Dim &place, int64_t removed,
            const Values &added) {
  if (sequence.kind == Item::List && place.isConstant()) {
    Values &list = sequence.elements;
    auto first = list.begin() + place.value();
    list.insert(list.erase(first, first + removed), added.begin(), added.end());
    return sequence;
  }
  Value stack = stackOf(sequence);
  Dim rest = place + removed;
  Values parts{slice(stack, 0, 0, place)};
  for (Value element : added)
    parts.push_back(alignAt(element, 1, element.rank() + 1));
  parts.push_back(slice(stack, 0, rest, stack.dim(0) - rest));
  return Item::stack(cat(parts, 0));
}

Items insert(Call &call) {
  Node &node = call.node;
  Item sequence = firstInput(call);
  if (sequence.kind == Item::Tail && !node.has(2)) {
    sequence.elements.push_back(node.input(1));
    return {sequence};
  }
  Dim length = lengthOf(sequence);
  Dim place = node.has(2) ? position(node, 2, length, length + 1) : length;
  return {splice(sequence, place, 0, {node.input(1)})};
}

Items erase(Call &call) {
  Node &node = call.node;
  Item sequence = firstInput(call);
  Dim length = lengthOf(sequence);
  requireAtLeast(node.graph, length, 1, "the sequence is empty");
  Dim place = node.has(1) ? position(node, 1, length, length) : length - 1;
  return {splice(sequence, place, 1, {})};
}

Items elementAt(Call &call) {
  Item sequence = firstInput(call);
  Dim length = lengthOf(sequence);
  Dim place = position(call.node, 1, length, length);
  if (sequence.kind == Item::List && place.isConstant())
    return {sequence.elements[place.value()]};
  return {at(stackOf(sequence), 0, place)};
}

Items length(Call &call) {
  return {valueOf(call.node, lengthOf(firstInput(call)))};
}

Items concat(Call &call) {
  Item sequence = firstInput(call);
  checkSequence(sequence);
  auto axis = call.node.attr<int64_t>("axis");
  if (call.node.flag("new_axis"))
    return {moveAxis(stackOf(sequence), 0, axis)};
  if (sequence.kind == Item::List)
    return {cat(sequence.elements, axis)};
  Value stack = sequence.tensor;
  Shape shape = subShape(stack.shape(), 1, stack.rank());
  axis = normalizeAxis(axis, std::ssize(shape));
  shape[axis] = shape[axis] * stack.dim(0);
  return {reshape(moveAxis(stack, 0, axis), shape)};
}

Items split(Call &call) {
  Node &node = call.node;
  Value x = node.input(0);
  int64_t axis = normalizeAxis(node.attr("axis", 0), x.rank());
  bool keepsAxis = node.flag("keepdims", true) || node.has(1);
  Dim total = x.dim(axis);
  Shape sizes = node.has(1) ? node.dims(1) : Shape{1};
  if (!node.has(1) || node.input(1).rank() == 0) {
    Dim size = sizes[0];
    requireAtLeast(node.graph, size, 1, "the parts must not be empty");
    Dim count = ceilDiv(total, size);
    if (!count.isConstant() || count.value() > maxListLength) {
      requireEqual(node.graph, count * size, total,
                   "a sequence of unknown length needs parts of one size");
      Shape shape = x.shape();
      shape[axis] = size;
      shape.insert(shape.begin() + axis, count);
      return {
          Item::stack(moveAxis(keepsAxis ? reshape(x, shape) : x, axis, 0))};
    }
    sizes.assign(count.value(), size);
    if (count != 0)
      sizes.back() = total - size * (count - 1);
  }
  Values parts;
  Dim start;
  for (const Dim &size : sizes) {
    parts.push_back(keepsAxis ? slice(x, axis, start, size)
                              : at(x, axis, start));
    start = start + size;
  }
  requireEqual(node.graph, start, total, "the parts do not add up to the axis");
  return {Item::list(parts)};
}

Items map(Call &call) {
  Node &node = call.node;
  const onnx::GraphProto &body = call.body("body");
  Dim count = lengthOf(firstInput(call));
  for (auto [index, input] : llvm::enumerate(call.inputs))
    if (!node.optionalInput(index))
      requireEqual(node.graph, lengthOf(input), count,
                   "the sequences differ in length");
  auto mapOne = [&](llvm::function_ref<Value(const Item &)> pick) {
    Items arguments;
    for (const Item &input : call.inputs)
      arguments.emplace_back(input.kind == Item::Tensor ? input.tensor
                                                        : pick(input));
    Values results;
    llvm::transform(call.inlined(body, arguments), std::back_inserter(results),
                    tensorOf);
    return results;
  };
  Items results(body.output_size(), Item::List);
  if (call.inputs[0].kind == Item::Stack) {
    Values stacks = loop(node.graph, count, {}, [&](Value i, const Values &) {
      Trip trip;
      call.walker.search([&] {
        trip.stacked =
            mapOne([&](const Item &all) { return select(stackOf(all), 0, i); });
      });
      return trip;
    });
    llvm::transform(stacks, results.begin(), Item::stack);
    return results;
  }
  for (int64_t i = 0; i < count.value(); ++i) {
    Values mapped = mapOne([&](const Item &all) {
      return all.kind == Item::List ? all.elements[i] : at(all.tensor, 0, i);
    });
    for (auto [result, element] : llvm::zip(results, mapped))
      result.elements.push_back(element);
  }
  return results;
}

Items empty(Call &call) {
  call.node.ignore("dtype");
  return {Item::List};
}

Items construct(Call &call) { return {Item::list(call.node.inputs())}; }

Items optional(Call &call) {
  call.node.ignore("type");
  return {firstInput(call)};
}

Items hasElement(Call &call) {
  bool has = firstInput(call).kind != Item::Absent;
  return {call.node.graph.full({DType::Bool, {}}, has)};
}

Items getElement(Call &call) {
  if (firstInput(call).kind == Item::Absent)
    invalid("the optional is empty");
  return {firstInput(call)};
}

} // namespace

Value stackOf(const Item &sequence) {
  checkSequence(sequence);
  if (sequence.kind == Item::Stack)
    return sequence.tensor;
  if (sequence.elements.empty())
    unsupported("the shape of an empty sequence's elements is unknown");
  Values parts;
  for (Value element : sequence.elements) {
    Shape first = sequence.elements[0].shape(), shape = element.shape();
    if (first.size() != shape.size() ||
        (first != shape && isStatic(join({first, shape}))))
      unsupported("the sequence has to be stacked, but holds the shapes {0} "
                  "and {1}",
                  str(first), str(shape));
    parts.push_back(alignAt(element, 1, element.rank() + 1));
  }
  return cat(parts, 0);
}

std::vector<CallHandler> sequenceHandlers() {
  return {
      {"ConcatFromSequence", concat},
      {"Optional", optional},
      {"OptionalGetElement", getElement},
      {"OptionalHasElement", hasElement},
      {"SequenceAt", elementAt},
      {"SequenceConstruct", construct},
      {"SequenceEmpty", empty},
      {"SequenceErase", erase},
      {"SequenceInsert", insert},
      {"SequenceLength", length},
      {"SequenceMap", map},
      {"SplitToSequence", split},
  };
}

} // namespace rlx::importer
