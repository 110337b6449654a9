// Ops that keep some elements, chosen by their values.

#include "builder/Serial.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {
namespace {

using enum ReduceKind;
using enum Function;

/// The row-major positions at which `mask` is true.
Value truePositions(Value mask) {
  mask = mergeFrom(mask, 0);
  Value count = reduce(cast(mask, DType::I64), Sum, {0});
  return argSort(mask, 0, /*descending=*/true, bindSizes(count).front());
}

/// The index into `shape` of each row-major position, as [rank, positions].
Value coordinates(Node &node, Value positions, const Shape &shape) {
  if (shape.empty())
    return node.graph.full({DType::I64, {0, positions.dim(0)}}, 0);
  // Vectors divide floats, and not integers. No position is large enough for a
  // quotient to round up to a whole number.
  Value rest = cast(alignAt(positions, 1, 2), DType::F64);
  Values rows(shape.size());
  for (size_t axis = shape.size() - 1; axis > 0; --axis) {
    Operand size = node.operand(shape[axis], DType::F64);
    Value above = apply(Floor, rest / size);
    rows[axis] = cast(rest - above * size, DType::I64);
    rest = above;
  }
  rows[0] = cast(rest, DType::I64);
  return cat(rows, 0);
}

Value nonZero(Node &node) {
  Value x = node.input(0);
  return coordinates(node, truePositions(cast(x, DType::Bool)), x.shape());
}

Value compress(Node &node) {
  std::optional<int64_t> axis = node.find<int64_t>("axis");
  Value x = axis ? node.input(0) : mergeFrom(node.input(0), 0);
  Value mask = node.input(1);
  mask = slice(mask, 0, 0, min(mask.dim(0), x.dim(axis.value_or(0))));
  return select(x, axis.value_or(0), truePositions(mask));
}

Results topK(Node &node) {
  Value x = node.input(0);
  int64_t axis = node.attr("axis", -1);
  Dim k = node.opset < 10 ? node.attr<int64_t>("k") : node.dim(1);
  node.ignore("sorted"); // Sorted results serve either way.
  requireAtLeast(node.graph, x.dim(axis), k, "k exceeds the size of the axis");
  Value best = argSort(x, axis, node.flag("largest", true), k);
  return {gather(x, axis, best), best};
}

/// For each element, how many distinct ones in its column are lower.
Value rankInColumns(Node &node, Value x) {
  Value order = argSort(x, 0), sorted = gather(x, 0, order);
  Value previous = select(sorted, 0, relu(node.graph.arange(x.dim(0)) - 1));
  // A NaN is followed only by others, and they count as one value.
  Value rises =
      where(equal(sorted, previous), false, equal(previous, previous));
  Value ranks = cumulative(cast(rises, DType::I64), Sum, 0);
  return scatter(ranks, 0, order, ranks);
}

/// The same for whole rows, in lexicographic order. Each round makes one column
/// of two.
Value rankRows(Node &node, Value x) {
  if (!x.dim(1).isConstant())
    unsupported("the size {0} must be a constant, as it is a slice's",
                x.dim(1).str());
  if (x.dim(1) == 0)
    return node.graph.full({DType::I64, {x.dim(0)}}, 0);
  Value ranks = rankInColumns(node, x);
  while (ranks.dim(1) != 1) {
    Dim pairs = ceilDiv(ranks.dim(1), 2);
    ranks = pad(ranks, {0, 0}, {0, ranks.dim(1) % 2});
    Value major = slice(ranks, 1, 0, pairs, 2) * node.operand(x.dim(0));
    ranks = rankInColumns(node, major + slice(ranks, 1, 1, pairs, 2));
  }
  return dropAxes(ranks, {1});
}

Results unique(Node &node) {
  std::optional<int64_t> given = node.find<int64_t>("axis");
  Value x = given ? node.input(0) : mergeFrom(node.input(0), 0);
  int64_t axis = normalizeAxis(given.value_or(0), x.rank());
  Ints order = axisRange(0, x.rank());
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  Value rows = mergeFrom(permute(x, order), 1);
  Value inverse =
      rankRows(node, x.dtype() == DType::Bool ? cast(rows, DType::U8) : rows);

  Shape count = bindSizes(relu(reduce(inverse + 1, Max, {0})));
  Value firsts = scatter(node.graph.full({DType::I64, count}, INT64_MAX), 0,
                         inverse, node.positions(inverse, 0), Min);
  Value counts = scatter(node.graph.full(firsts.type(), 0), 0, inverse,
                         node.graph.full(inverse.type(), 1), Sum);
  if (!node.flag("sorted", true)) {
    Value byFirst = argSort(firsts, 0);
    firsts = select(firsts, 0, byFirst);
    counts = select(counts, 0, byFirst);
    inverse = select(argSort(byFirst, 0), 0, inverse);
  }
  return {select(x, axis, firsts), firsts, inverse, counts};
}

/// Each box's lower ends on two axes, and then its upper ends.
Value readBoxes(Node &node) {
  Value corners = cast(inputOfRank(node, 0, 3), DType::F32);
  Value a = slice(corners, 2, 0, 2), b = slice(corners, 2, 2, 2);
  if (node.flag("center_point_box"))
    return cat({a - b / 2, a + b / 2}, 2);
  return cat({apply(Minimum, a, b), apply(Maximum, a, b)}, 2);
}

Value nonMaxSuppression(Node &node) {
  Shape shape = node.input(1).shape();
  if (shape.size() != 3)
    invalid("expected scores of shape [batch, classes, boxes], found {0}",
            str(shape));
  auto setting = [&](size_t index, DType dtype) {
    return node.has(index) ? reshape(node.input(index), {})
                           : node.graph.full({dtype, {}}, 0);
  };
  Value scores = cast(node.input(1), DType::F32);
  if (node.has(4))
    scores = where(scores > setting(4, DType::F32), scores, NAN);
  Dim count =
      sizeFrom(clamp(setting(2, DType::I64), 0, node.operand(shape[2])));
  Value picks = suppress(scores, readBoxes(node),
                         reshape(setting(3, DType::F32), {1}), count);
  Value found = truePositions(picks >= 0);
  Value places = slice(coordinates(node, found, picks.shape()), 0, 0, 2);
  Value chosen = alignAt(select(mergeFrom(picks, 0), 0, found), 1, 2);
  return permute(cat({places, chosen}, 0), {1, 0});
}

} // namespace

std::vector<Handler> selectionHandlers() {
  return {
      {"Compress", compress}, {"NonMaxSuppression", nonMaxSuppression},
      {"NonZero", nonZero},   {"TopK", topK},
      {"Unique", unique},
  };
}

} // namespace rlx::importer
