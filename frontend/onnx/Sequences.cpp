// Sequences and optionals. A sequence is a list of values while
// its length and the positions are known. Otherwise it is one stacked tensor,
// if its elements have one shape, or else ragged.

#include "frontend/onnx/Ragged.h"
#include "frontend/onnx/Repetition.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {
namespace {

/// SplitToSequence makes a stack of more parts than this.
constexpr int64_t maxListLength = 4096;

void checkSequence(const Item &item) {
  if (item.kind == Item::Tail)
    throw NeedsSequence();
  if (item.kind == Item::Tensor || item.kind == Item::Absent ||
      item.kind == Item::Map)
    invalid("expected a sequence");
}

Item firstInput(Call &call) {
  call.node.optionalInput(0);
  return call.inputs.empty() ? Item::Absent : call.inputs[0];
}

Dim lengthOf(const Item &sequence) {
  checkSequence(sequence);
  if (sequence.kind == Item::Ragged)
    return ragged::length(sequence);
  return sequence.kind == Item::List ? std::ssize(sequence.elements)
                                     : sequence.tensor.dim(0);
}

/// Input `index` as a position from the front, of which there are `places`.
Dim position(Node &node, size_t index, const Dim &length, const Dim &places) {
  Value given = cast(reshape(node.input(index), {}), DType::I64);
  Dim place = sizeFrom(where(given < 0, given + node.operand(length), given));
  if (places == 0)
    invalid("the sequence is empty");
  requireAtLeast(node.graph, place, 0, "the position is before the sequence");
  requireAtLeast(node.graph, places, place + 1,
                 "the position is past the sequence");
  return place;
}

/// Whether the elements, with those in `added`, are known to have one shape.
bool isEven(const Item &sequence, Values added = {}) {
  if (sequence.kind == Item::List)
    llvm::append_range(added, sequence.elements);
  if (Value all = sequence.tensor;
      sequence.kind == Item::Stack && !added.empty() &&
      subShape(all.shape(), 1, all.rank()) != added[0].shape())
    return false;
  return sequence.kind != Item::Ragged && haveOneShape(added);
}

/// For a list that has no other form, as it is empty or mixes ranks.
int64_t settledPlace(Node &node, const Dim &place) {
  return node.bets.settle(place, 0, [](int64_t value) -> std::string {
    return llvm::formatv("the position in the sequence is {0}", value);
  });
}

bool staysList(const Item &sequence, const Dim &place, Values added = {}) {
  llvm::append_range(added, sequence.elements);
  return sequence.kind == Item::List &&
         (place.isConstant() || sequence.elements.empty() ||
          !llvm::all_equal(llvm::map_range(added, std::mem_fn(&Value::rank))));
}

Value elementOf(Node &node, const Item &sequence, const Dim &place) {
  if (staysList(sequence, place))
    return sequence.elements.at(settledPlace(node, place));
  return isEven(sequence)
             ? at(stackOf(node, sequence), 0, place)
             : ragged::element(node,
                               ragged::from(node, sequence).value_or(sequence),
                               place);
}

/// Puts `added` in the place of `removed` elements.
Item splice(Node &node, Item sequence, const Dim &place, int64_t removed,
            const Values &added) {
  if (staysList(sequence, place, added)) {
    Values &list = sequence.elements;
    auto first = list.begin() + settledPlace(node, place);
    list.insert(list.erase(first, first + removed), added.begin(), added.end());
    return sequence;
  }
  if (!isEven(sequence, added))
    return ragged::splice(node, ragged::from(node, sequence).value_or(sequence),
                          place, removed, added);
  Value stack = stackOf(node, sequence);
  Dim rest = place + removed;
  Values parts{slice(stack, 0, 0, place)};
  for (Value element : added)
    parts.push_back(alignAt(element, 1, element.rank() + 1));
  parts.push_back(slice(stack, 0, rest, stack.dim(0) - rest));
  return Item::stack(cat(parts, 0));
}

Item appended(Node &node, Item sequence, Value x) {
  if (sequence.kind != Item::Tail)
    return splice(node, sequence, lengthOf(sequence), 0, {x});
  *sequence.sample = x.type();
  sequence.elements.push_back(x);
  return sequence;
}

Items insert(Call &call) {
  Node &node = call.node;
  Item sequence = firstInput(call);
  if (!node.has(2))
    return {appended(node, sequence, node.input(1))};
  Dim length = lengthOf(sequence);
  return {splice(node, sequence, position(node, 2, length, length + 1), 0,
                 {node.input(1)})};
}

Items erase(Call &call) {
  Node &node = call.node;
  Item sequence = firstInput(call);
  Dim length = lengthOf(sequence);
  requireAtLeast(node.graph, length, 1, "the sequence is empty");
  Dim place = node.has(1) ? position(node, 1, length, length) : length - 1;
  return {splice(node, sequence, place, 1, {})};
}

Items elementAt(Call &call) {
  Item sequence = firstInput(call);
  Dim length = lengthOf(sequence);
  Dim place = position(call.node, 1, length, length);
  return {elementOf(call.node, sequence, place)};
}

Items length(Call &call) {
  return {valueOf(call.node, lengthOf(firstInput(call)))};
}

Items concat(Call &call) {
  Item sequence = firstInput(call);
  checkSequence(sequence);
  auto axis = call.node.attr<int64_t>("axis");
  if (call.node.flag("new_axis"))
    return {moveAxis(stackOf(call.node, sequence), 0, axis)};
  if (sequence.kind == Item::Ragged)
    return {ragged::concat(call.node, sequence, axis)};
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
  if (node.has(1) && !isStatic(node.input(1).shape()))
    return {ragged::split(node, x, axis,
                          cast(inputOfRank(node, 1, 1), DType::I64))};
  Shape sizes = node.has(1) ? node.dims(1) : Shape{1};
  if (!node.has(1) || node.input(1).rank() == 0) {
    Dim size = sizes[0];
    requireAtLeast(node.graph, size, 1, "the parts must not be empty");
    Dim count = ceilDiv(total, size);
    if (!count.isConstant() || count.value() > maxListLength) {
      if (count * size != total) {
        Value left =
            node.operand(total) - countUp(node, count) * node.operand(size);
        return {ragged::split(
            node, x, axis, apply(Function::Minimum, left, node.operand(size)))};
      }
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
  Repetition plan{
      valueOf(node, count), {}, Items(body.output_size(), Item::List)};
  return plan.run(call, [&](Value number, Items lists, int64_t part) {
    Items arguments;
    for (const Item &input : call.inputs)
      if (input.kind == Item::Stack)
        arguments.emplace_back(select(input.tensor, 0, number));
      else
        arguments.emplace_back(input.kind == Item::Tensor
                                   ? input.tensor
                                   : elementOf(node, input, sizeFrom(number)));
    for (auto [list, result] :
         llvm::zip(lists, call.inlined(body, arguments, part)))
      list = appended(node, list, tensorOf(result));
    return Repetition::Step{.carried = lists};
  });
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
  Item item = firstInput(call);
  return {item.present
              ? item.present
              : call.node.full({DType::Bool, {}}, item.kind != Item::Absent)};
}

Items getElement(Call &call) {
  Item item = firstInput(call);
  if (item.kind == Item::Absent)
    invalid("the optional is empty");
  if (Value present = std::exchange(item.present, {}))
    require(present, "the optional is empty");
  return {item};
}

} // namespace

bool haveOneShape(const Values &values) {
  return llvm::all_equal(llvm::map_range(values, std::mem_fn(&Value::shape)));
}

Value stackOf(Node &node, const Item &sequence) {
  checkSequence(sequence);
  if (sequence.kind != Item::List)
    return sequence.kind == Item::Stack ? sequence.tensor
                                        : ragged::stack(node, sequence);
  Values parts;
  for (Value element : sequence.elements)
    parts.push_back(alignAt(element, 1, element.rank() + 1));
  return cat(parts, 0);
}

std::vector<CallHandler> sequenceHandlers() {
  return {
      {"ConcatFromSequence", concat},
      {"Optional", optional, true},
      {"OptionalGetElement", getElement, true},
      {"OptionalHasElement", hasElement, true},
      {"SequenceAt", elementAt},
      {"SequenceConstruct", construct},
      {"SequenceEmpty", empty},
      {"SequenceErase", erase},
      {"SequenceInsert", insert},
      {"SequenceLength", length, true},
      {"SequenceMap", map},
      {"SplitToSequence", split},
  };
}

} // namespace rlx::importer
