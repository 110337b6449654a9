// Ops that read or write elements at positions that a tensor gives.

#include "frontend/Serial.h"
#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

/// A tensor with its indexed axes merged into the first, and the positions on
/// that axis which some tuples of indices name.
struct Slices {
  Value data, positions;
};

Slices findSlices(Node &node, int64_t batchRank) {
  Value x = node.input(0), indices = cast(node.input(1), DType::I64);
  int64_t depth = indices.dim(-1).value(), last = indices.rank() - 1;
  if (batchRank < 0 || batchRank > last || depth > x.rank() - batchRank)
    invalid("indices of shape {0} do not fit data of shape {1} with {2} batch "
            "axes",
            str(indices.shape()), str(x.shape()), batchRank);
  int64_t end = batchRank + depth;
  Dim count = product(subShape(x.shape(), 0, end));

  Shape batch = subShape(x.shape(), 0, batchRank);
  Value offset =
      alignAt(reshape(node.graph.arange(product(batch)), batch), 0, last);
  Value inRange =
      node.graph.full({DType::Bool, subShape(indices.shape(), 0, last)}, true);
  for (int64_t i = 0; i < depth; ++i) {
    Operand size = node.operand(x.dim(batchRank + i));
    Value index = dropAxes(slice(indices, last, i, 1), {last});
    index = where(index < 0, index + size, index);
    inRange = where(inRange, where(index < 0, false, index < size), false);
    offset = offset * size + index;
  }
  return {reshape(x, join({{count}, subShape(x.shape(), end, x.rank())})),
          where(inRange, offset, node.operand(count))};
}

Value gatherND(Node &node) {
  auto [data, positions] = findSlices(node, node.attr("batch_dims", 0));
  return select(data, 0, positions);
}

Value gatherElements(Node &node) {
  return gather(node.input(0), node.attr("axis", 0), node.input(1));
}

/// A scatter with the node's reduction.
Value update(Node &node, Value x, int64_t axis, Value indices, Value values) {
  using enum ReduceKind;
  static const std::map<std::string, ReduceKind> kinds = {
      {"add", Sum}, {"mul", Prod}, {"max", Max}, {"min", Min}};
  std::string name =
      node.choice("reduction", {"none", "add", "mul", "max", "min"});
  if (name == "none")
    return scatter(x, axis, indices, values);
  ReduceKind kind = kinds.at(name);
  if (x.dtype() != DType::Bool)
    return scatter(x, axis, indices, values, kind);
  Value y = scatter(cast(x, DType::U8), axis, indices, cast(values, DType::U8),
                    kind == Sum ? Max : kind);
  return cast(y, DType::Bool);
}

Value scatterElements(Node &node) {
  return update(node, node.input(0), node.attr("axis", 0), node.input(1),
                node.input(2));
}

Value scatterND(Node &node) {
  auto [data, positions] = findSlices(node, 0);
  Shape inner = subShape(data.shape(), 1, data.rank());
  Dim count = product(positions.shape());
  Value values = reshape(node.input(2), join({{count}, inner}));
  positions = alignAt(reshape(positions, {count}), 0, data.rank());
  return reshape(
      update(node, data, 0, expand(positions, values.shape()), values),
      node.input(0).shape());
}

Value tensorScatter(Node &node) {
  Value cache = node.input(0), values = node.input(1);
  int64_t axis = node.attr("axis", -2);
  Value positions = node.positions(values, axis);
  if (node.has(2))
    positions = positions + alignAt(node.input(2), 0, values.rank());
  if (node.choice("mode", {"linear", "circular"}) == "circular")
    positions = apply(Function::Rem, positions, node.operand(cache.dim(axis)));
  return scatter(cache, axis, expand(positions, values.shape()), values);
}

Value reverseSequence(Node &node) {
  Value x = node.input(0);
  int64_t timeAxis = node.attr("time_axis", 0);
  int64_t batchAxis = normalizeAxis(node.attr("batch_axis", 1), x.rank());
  Value time = node.positions(x, timeAxis);
  Value length = alignAt(node.input(1), batchAxis, x.rank());
  return gather(
      x, timeAxis,
      expand(where(time < length, length - 1 - time, time), x.shape()));
}

} // namespace

std::vector<Handler> scatterHandlers() {
  return {
      {"GatherElements", gatherElements},   {"GatherND", gatherND},
      {"ReverseSequence", reverseSequence}, {"Scatter", scatterElements},
      {"ScatterElements", scatterElements}, {"ScatterND", scatterND},
      {"TensorScatter", tensorScatter},
  };
}

} // namespace rlx::importer
