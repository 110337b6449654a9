// Ops that read or write elements at positions that a tensor gives.

#include "builder/Serial.h"
#include "builder/compose/Compositions.h"
#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

/// Input 1, whose last axis holds indices into input 0 from axis `first` on.
Value checkedTuples(Node &node, int64_t first) {
  Value x = node.input(0), tuples = node.input(1);
  int64_t depth = tuples.dim(-1).value();
  for (int64_t i = 0; first >= 0 && i < depth && i < x.rank() - first; ++i)
    checkedIndices(node, slice(tuples, -1, i, 1), x.dim(first + i));
  return tuples;
}

/// Input 1, which holds indices into input 0 along the node's axis.
Value checkedElements(Node &node) {
  return checkedIndices(node, node.input(1),
                        node.input(0).dim(node.attr("axis", 0)));
}

Value gatherND(Node &node) {
  int64_t batchRank = node.attr("batch_dims", 0);
  return gatherSlices(node, node.input(0), checkedTuples(node, batchRank),
                      batchRank);
}

Value gatherElements(Node &node) {
  return gather(node.input(0), node.attr("axis", 0), checkedElements(node));
}

std::optional<ReduceKind> readReduction(Node &node) {
  using enum ReduceKind;
  static const std::map<std::string, ReduceKind> kinds = {
      {"add", Sum}, {"mul", Prod}, {"max", Max}, {"min", Min}};
  std::string name =
      node.choice("reduction", {"none", "add", "mul", "max", "min"});
  return name == "none" ? std::nullopt : std::optional(kinds.at(name));
}

Value scatterElements(Node &node) {
  return scatterAnyType(node.input(0), node.attr("axis", 0),
                        checkedElements(node), node.input(2),
                        readReduction(node));
}

Value scatterND(Node &node) {
  return scatterSlices(node, node.input(0), checkedTuples(node, 0),
                       node.input(2), readReduction(node));
}

Value tensorScatter(Node &node) {
  Value cache = node.input(0), values = node.input(1);
  int64_t axis = node.attr("axis", -2);
  Value positions = node.positions(values, axis);
  if (node.has(2))
    positions = positions + alignAt(node.input(2), 0, values.rank());
  if (node.choice("mode", {"linear", "circular"}) == "circular")
    positions = apply(Function::Rem, positions, node.operand(cache.dim(axis)));
  checkedIndices(node, positions, cache.dim(axis), /*fromEnd=*/false);
  return scatter(cache, axis, expand(positions, values.shape()), values);
}

Value reverseSequence(Node &node) {
  Value x = node.input(0);
  int64_t timeAxis = node.attr("time_axis", 0);
  int64_t batchAxis = normalizeAxis(node.attr("batch_axis", 1), x.rank());
  Value time = node.positions(x, timeAxis);
  Value length = alignAt(checkedIndices(node, node.input(1),
                                        x.dim(timeAxis) + 1, /*fromEnd=*/false),
                         batchAxis, x.rank());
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
