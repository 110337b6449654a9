#include "frontend/onnx/Ragged.h"

#include "builder/Serial.h"
#include "builder/compose/Sizes.h"

namespace rlx::importer {
namespace {

using enum ReduceKind;

Item make(Value values, Value shapes, const Shape &shared) {
  Item item(values);
  item.kind = Item::Ragged;
  item.elements = {shapes};
  item.sharedSizes.assign(shared.begin(), shared.end());
  return item;
}

Value shapesOf(const Item &sequence) { return sequence.elements[0]; }

/// A matrix with `shape` in each of `count` rows.
Value repeated(Node &node, const Shape &shape, const Dim &count) {
  return expand(node.graph.dims(shape), {count, std::ssize(shape)});
}

/// How many values lie ahead of the element at `place`.
Dim startOf(const Item &sequence, const Dim &place) {
  if (place == 0 || place == ragged::length(sequence))
    return place == 0 ? 0 : sequence.tensor.dim(0);
  Value earlier = slice(shapesOf(sequence), 0, 0, place);
  return sizeFrom(reduce(reduce(abs(earlier), Prod, {1}), Sum, {0}));
}

/// The sizes of the element at `place`.
Shape shapeAt(Node &node, const Item &sequence, const Dim &place) {
  Value sizes = at(shapesOf(sequence), 0, place);
  if (sequence.mixesRanks) {
    Dim rank = sizeFrom(reduce(cast(sizes >= 0, DType::I64), Sum, {0}));
    sizes =
        slice(sizes, 0, 0,
              node.bets.settle(
                  rank, sizes.dim(0).value(), [](int64_t value) -> std::string {
                    return llvm::formatv("the element has rank {0}", value);
                  }));
  }
  Shape shape = bindSizes(sizes);
  for (auto [size, shared] : llvm::zip(shape, sequence.sharedSizes))
    size = shared.value_or(size);
  return shape;
}

/// The shape that all elements must have, but for the axis `except`.
Shape commonShape(Node &node, const Item &sequence, int64_t except = -1) {
  requireAtLeast(node.graph, ragged::length(sequence), 1,
                 "the sequence is empty");
  for (auto [axis, shared] : llvm::enumerate(sequence.sharedSizes))
    if (!shared && std::cmp_not_equal(axis, except)) {
      Value sizes = at(shapesOf(sequence), 1, int64_t(axis));
      require(
          equal(sizes, slice(sizes, 0, 0, 1)),
          llvm::formatv("the sequence's elements differ on axis {0}", axis));
    }
  return shapeAt(node, sequence, 0);
}

/// Where in the vector each row of a tensor [outer, total, ...] belongs, if its
/// second axis is cut into parts of `lengths`.
Value rowsOf(Node &node, Value lengths, const Dim &outer, const Dim &total) {
  Value ends = cumulative(lengths, Sum, 0);
  Value part = cumulative(scatter(node.full({DType::I64, {total}}, 0), 0, ends,
                                  node.full(ends.type(), 1), Sum),
                          Sum, 0);
  Value start = select(ends - lengths, 0, part);
  return mergeFrom(start * node.operand(outer - 1) + countUp(node, total) +
                       countUp(node, outer, 1) * select(lengths, 0, part),
                   0);
}

} // namespace

Item ragged::empty(Node &node, const TensorType &type) {
  return make(node.full({type.dtype, {0}}, 0), repeated(node, type.shape, 0),
              type.shape);
}

std::optional<Item> ragged::from(Node &node, const Item &sequence) {
  if (sequence.kind == Item::Ragged)
    return sequence;
  if (Value all = sequence.tensor; sequence.kind == Item::Stack) {
    Shape shape = subShape(all.shape(), 1, all.rank());
    return make(mergeFrom(all, 0), repeated(node, shape, all.dim(0)), shape);
  }
  const Values &list = sequence.elements;
  if (sequence.kind != Item::List || list.empty() ||
      !llvm::all_equal(llvm::map_range(list, std::mem_fn(&Value::rank))))
    return std::nullopt;
  return splice(node, empty(node, list[0].type()), 0, 0, list);
}

Item ragged::split(Node &node, Value x, int64_t axis, Value lengths) {
  Dim outer = product(subShape(x.shape(), 0, axis)), total = x.dim(axis);
  require(lengths >= 0, "a part has a negative length");
  require(equal(reduce(lengths, Sum, {0}), node.operand(total)),
          "the parts do not add up to the axis");
  Value rows = reshape(
      x, {outer * total, product(subShape(x.shape(), axis + 1, x.rank()))});
  if (outer != 1) {
    Value places = alignAt(rowsOf(node, lengths, outer, total), 0, 2);
    rows = scatter(rows, 0, expand(places, rows.shape()), rows);
  }
  Value shapes = where(equal(countUp(node, x.rank()), axis),
                       alignAt(lengths, 0, 2), node.graph.dims(x.shape()));
  Item parts = make(mergeFrom(rows, 0), shapes, x.shape());
  parts.sharedSizes[axis].reset();
  return parts;
}

Dim ragged::length(const Item &sequence) { return shapesOf(sequence).dim(0); }

Value ragged::element(Node &node, const Item &sequence, const Dim &place) {
  Shape shape = shapeAt(node, sequence, place);
  return reshape(
      slice(sequence.tensor, 0, startOf(sequence, place), product(shape)),
      shape);
}

Item ragged::splice(Node &node, const Item &sequence, const Dim &place,
                    int64_t removed, const Values &added) {
  Value all = sequence.tensor, shapes = shapesOf(sequence);
  Item result = sequence;
  int64_t rank = shapes.dim(1).value();
  for (Value x : added) {
    result.mixesRanks |= x.rank() != shapes.dim(1);
    rank = std::max(rank, x.rank());
  }
  if (result.mixesRanks) {
    shapes =
        pad(shapes, {0, 0}, {0, rank - shapes.dim(1)}, PadMode::Constant, -1);
    result.sharedSizes.assign(rank, std::nullopt);
  }
  Dim next = place + removed, cut = startOf(sequence, place);
  Dim rest = removed ? startOf(sequence, next) : cut;
  Values values{slice(all, 0, 0, cut)}, rows{slice(shapes, 0, 0, place)};
  for (Value x : added) {
    values.push_back(mergeFrom(x, 0));
    rows.push_back(
        repeated(node, join({x.shape(), Shape(rank - x.rank(), -1)}), 1));
    generalize(result, make(x, x, x.shape()));
  }
  values.push_back(slice(all, 0, rest, all.dim(0) - rest));
  rows.push_back(slice(shapes, 0, next, length(sequence) - next));
  result.tensor = cat(values, 0);
  result.elements = {cat(rows, 0)};
  return result;
}

Value ragged::stack(Node &node, const Item &sequence) {
  return reshape(sequence.tensor,
                 join({{length(sequence)}, commonShape(node, sequence)}));
}

Value ragged::concat(Node &node, const Item &sequence, int64_t axis) {
  int64_t rank = sequence.mixesRanks ? std::ssize(shapeAt(node, sequence, 0))
                                     : std::ssize(sequence.sharedSizes);
  axis = normalizeAxis(axis, rank);
  Shape shape = commonShape(node, sequence, axis);
  Value lengths = at(shapesOf(sequence), 1, axis);
  Dim total = shape[axis] = sizeFrom(reduce(lengths, Sum, {0}));
  Dim outer = product(subShape(shape, 0, axis));
  Value rows =
      reshape(sequence.tensor,
              {outer * total, product(subShape(shape, axis + 1, rank))});
  return reshape(
      outer == 1 ? rows : select(rows, 0, rowsOf(node, lengths, outer, total)),
      shape);
}

bool ragged::generalize(Item &sequence, const Item &other) {
  bool changed = false;
  for (auto [size, theirs] : llvm::zip(sequence.sharedSizes, other.sharedSizes))
    if (size && size != theirs) {
      size.reset();
      changed = true;
    }
  return changed;
}

} // namespace rlx::importer
