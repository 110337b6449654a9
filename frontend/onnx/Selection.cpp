// Ops that keep some elements, chosen by their values.

#include "builder/Serial.h"
#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

using enum ReduceKind;
using enum Function;

Value sumOf(Value mask) { return reduce(cast(mask, DType::I64), Sum, {0}); }

/// The row-major positions at which `mask` is true.
Value truePositions(Node &node, Value mask) {
  mask = mergeFrom(mask, 0);
  Value slots = cumulative(cast(mask, DType::I64), Sum, 0) - 1;
  return scatter(node.graph.full({DType::I64, bindSizes(sumOf(mask))}, 0), 0,
                 where(mask, slots, INT64_MAX), node.positions(mask, 0));
}

/// The index into `shape` of each row-major position, as [rank, positions].
Value coordinates(Node &node, Value positions, const Shape &shape) {
  Shape strides;
  for (int64_t axis = 1; axis <= std::ssize(shape); ++axis)
    strides.push_back(product(subShape(shape, axis, std::ssize(shape))));
  auto column = [&](const Shape &sizes) {
    return alignAt(node.graph.dims(sizes), 0, 2);
  };
  return apply(Rem, positions / column(strides), column(shape));
}

Value nonZero(Node &node) {
  Value x = node.input(0);
  return coordinates(node, truePositions(node, cast(x, DType::Bool)),
                     x.shape());
}

Value compress(Node &node) {
  std::optional<int64_t> axis = node.find<int64_t>("axis");
  Value x = axis ? node.input(0) : mergeFrom(node.input(0), 0);
  Value mask = node.input(1);
  mask = slice(mask, 0, 0, min(mask.dim(0), x.dim(axis.value_or(0))));
  return select(x, axis.value_or(0), truePositions(node, mask));
}

Results topK(Node &node) {
  Value x = node.input(0);
  int64_t axis = node.attr("axis", -1);
  Dim k = node.opset < 10 ? node.attr<int64_t>("k") : node.dim(1);
  node.ignore("sorted"); // Sorted results serve either way.
  requireAtLeast(node.graph, x.dim(axis), k, "k exceeds the size of the axis");
  Value best = slice(argSort(x, axis, node.flag("largest", true)), axis, 0, k);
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

/// Boxes as their lower and upper ends on two axes, in the last axis.
struct Boxes {
  Value low, high;
};

Value areaOf(const Boxes &boxes) {
  Value sides = relu(boxes.high - boxes.low);
  return slice(sides, -1, 0, 1) * slice(sides, -1, 1, 1);
}

Value intersectionOverUnion(const Boxes &a, const Boxes &b) {
  Value shared =
      areaOf({apply(Maximum, a.low, b.low), apply(Minimum, a.high, b.high)});
  return shared / (areaOf(a) + areaOf(b) - shared);
}

Boxes readBoxes(Node &node, const Shape &shape) {
  Value corners = reshape(node.input(0), {shape[0], 1, shape[2], 4});
  Value a = slice(corners, 3, 0, 2), b = slice(corners, 3, 2, 2);
  if (node.flag("center_point_box"))
    return {a - b / 2, a + b / 2};
  return {apply(Minimum, a, b), apply(Maximum, a, b)};
}

/// Each trip picks the best box that is left in every batch and class, and
/// drops those that overlap it.
Value nonMaxSuppression(Node &node) {
  Shape shape = node.input(1).shape();
  if (shape.size() != 3)
    invalid("expected scores of shape [batch, classes, boxes], found {0}",
            str(shape));
  auto setting = [&](size_t index, DType dtype) {
    return node.has(index) ? reshape(node.input(index), {})
                           : node.graph.full({dtype, {}}, 0);
  };
  Boxes boxes = readBoxes(node, shape);
  Value scores = alignAt(node.input(1), 0, 4), box = node.positions(scores, 2);
  Value mostOverlap = setting(3, DType::F32);
  Value eligible =
      node.has(4) ? scores > setting(4, DType::F32) : equal(scores, scores);

  auto pickOne = [&](Value, const Values &carried) {
    Value left = carried[0];
    Value best = reduce(where(left, scores, -INFINITY), Max, {2});
    Value isBest = apply(And, left, equal(scores, best));
    Value pick = reduce(where(isBest, box, INT64_MAX), Min, {2});
    auto picked = [&](Value ends) {
      return gather(expand(ends, join({shape, {2}})), 2,
                    expand(pick, {shape[0], shape[1], 1, 2}));
    };
    Value overlap =
        intersectionOverUnion(boxes, {picked(boxes.low), picked(boxes.high)});
    left =
        where(apply(Or, overlap > mostOverlap, equal(box, pick)), false, left);
    return Trip{{left}, {pick}, reshape(sumOf(mergeFrom(left, 0)) > 0, {})};
  };
  Value picks = loop(relu(setting(2, DType::I64)), {}, {eligible}, pickOne)[1];
  picks = permute(dropAxes(picks, {3, 4}), {1, 2, 0});
  Value found = truePositions(node, picks < INT64_MAX);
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
