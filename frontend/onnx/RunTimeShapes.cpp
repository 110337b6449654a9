#include "frontend/onnx/RunTimeShapes.h"

#include "builder/KnownElements.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {
namespace {

/// As an i64 vector, whose length settles a rank and so must be known.
Value listOf(Value given) {
  if (!isInteger(given.dtype()) || given.rank() > 1)
    invalid("expected a list of integers, found {0}", given.type().str());
  return reshape(cast(given, DType::I64), {listLength(given)});
}

Value both(Value a, Value b) { return apply(Function::And, a, b); }
Value atLeast(Value x, Operand low) { return apply(Function::Maximum, x, low); }
Value atMost(Value x, Operand high) {
  return apply(Function::Minimum, x, high);
}

/// The sums of a matrix's rows.
Value rowSums(Value matrix) {
  return dropAxes(reduce(cast(matrix, DType::I64), ReduceKind::Sum, {1}), {1});
}

/// Which axes a list names.
class AxisList {
public:
  AxisList(Node &node, Value given, int64_t rank) : node(node), rank(rank) {
    Value axes = listOf(given);
    length = axes.dim(0).value();
    if (length > rank)
      invalid("{0} axes are too many for rank {1}", length, rank);
    matches = equal(countUp(node, rank, 1), where(axes < 0, axes + rank, axes));
    named = rowSums(matches) > 0;
    require(
        equal(reduce(cast(named, DType::I64), ReduceKind::Sum, {0}), length),
        llvm::formatv("an axis is given twice, or is out of range for rank "
                      "{0}",
                      rank));
  }

  /// For each axis, the entry of `list` that goes with it, or else `rest`.
  Value spread(Value list, Operand rest) const {
    return where(named, rowSums(where(matches, list, 0)), rest);
  }

  /// For each axis, how many of those before it are not named.
  Value othersBefore() const {
    return rowSums(both(countUp(node, rank) < countUp(node, rank, 1),
                        apply(Function::Not, named)));
  }

  /// `sizes` without those of the named axes.
  Value others(Value sizes) const {
    Value place = where(named, -1, othersBefore());
    return rowSums(
        where(equal(countUp(node, rank - length, 1), place), sizes, 0));
  }

  int64_t length;
  Value named;

private:
  Node &node;
  int64_t rank;
  Value matches;
};

/// How many steps it takes to cover `distance`; none if they lead away.
Value stepCount(Value distance, Value step) {
  Value ahead = atLeast(where(step < 0, -distance, distance), 0);
  return where(ahead > 0, (ahead - 1) / abs(step) + 1, 0);
}

void requireSteps(Value steps) {
  require(apply(Function::Not, equal(steps, 0)), "a step is zero");
}

} // namespace

Value run_time::reshape(Node &node) {
  Value x = node.input(0), sizes = listOf(node.input(1));
  std::vector<std::optional<Dim>> known = knownElements(sizes);
  bool copiesZeros = !node.flag("allowzero");
  Shape copied = x.shape();
  // A zero past the input's rank is an error, as a negative size is.
  copied.resize(known.size(), -2);
  if (copiesZeros)
    sizes = where(equal(sizes, 0), node.graph.dims(copied), sizes);
  Value isOpen = equal(sizes, -1);
  Value rest = rlx::reduce(where(isOpen, 1, sizes), ReduceKind::Prod, {0});
  Value opens = rlx::reduce(cast(isOpen, DType::I64), ReduceKind::Sum, {0});
  Shape shape =
      bindSizes(where(both(isOpen, both(rest > 0, equal(opens, 1))),
                      node.operand(product(x.shape())) / rest, sizes));
  for (auto [size, given, copy] : llvm::zip(shape, known, copied))
    if (given && *given != -1)
      size = *given == 0 && copiesZeros ? copy : *given;
  return rlx::reshape(x, shape);
}

Value run_time::slice(Node &node) {
  Value x = node.input(0);
  auto tame = [&](size_t index) {
    constexpr int64_t longest = int64_t{1} << 48;
    return clamp(listOf(node.input(index)), -longest, longest);
  };
  Value starts = tame(1), ends = tame(2);
  Value steps = node.has(4) ? tame(4) : node.graph.full(starts.type(), 1);
  Dim count = starts.dim(0);
  if (ends.dim(0) != count || steps.dim(0) != count ||
      (node.has(3) && product(node.input(3).shape()) != count))
    invalid("the starts, ends, axes and steps differ in number");
  requireSteps(steps);
  Ints axes = axisRange(0, x.rank());
  if (node.isRunTime(3)) {
    AxisList list(node, node.input(3), x.rank());
    starts = list.spread(starts, 0);
    ends = list.spread(ends, node.graph.dims(x.shape()));
    steps = list.spread(steps, 1);
  } else {
    axes = node.axes(3, 1, x.rank()).value_or(axisRange(0, count.value()));
  }

  Shape lengths;
  for (int64_t axis : axes)
    lengths.push_back(x.dim(axis));
  Value length = node.graph.dims(lengths);
  Value back = cast(steps < 0, DType::I64);
  auto bound = [&](Value index, Operand low) {
    return atMost(atLeast(where(index < 0, index + length, index), low),
                  length - back);
  };
  Value first = bound(starts, 0);
  Shape sizes = bindSizes(stepCount(bound(ends, -back) - first, steps));
  std::optional<Shape> fixedSteps =
      node.has(4) ? node.folder.dims(steps) : Shape(axes.size(), 1);
  if (fixedSteps && isStatic(*fixedSteps)) {
    for (auto [axis, start, size, step] :
         llvm::zip(axes, bindSizes(atLeast(first, 0)), sizes, *fixedSteps))
      x = rlx::slice(x, axis, start, size, step.value());
    return x;
  }
  for (auto [i, axis, size] : llvm::enumerate(axes, sizes)) {
    auto own = [&, i = int64_t(i)](Value list) { return at(list, 0, i); };
    x = select(x, axis, own(first) + countUp(node, size) * own(steps));
  }
  return x;
}

Value run_time::range(Node &node) {
  DType wide = isFloat(node.input(0).dtype()) ? DType::F64 : DType::I64;
  auto number = [&](size_t index) {
    return cast(rlx::reshape(node.input(index), {}), wide);
  };
  Value start = number(0), distance = number(1) - start, step = number(2);
  requireSteps(step);
  Value count = wide == DType::I64
                    ? stepCount(distance, step)
                    : atLeast(apply(Function::Ceil, distance / step), 0);
  return countUp(node, sizeFrom(count), 0, wide) * step + start;
}

Value run_time::squeeze(Node &node, Value x, Value axes) {
  AxisList list(node, axes, x.rank());
  Value sizes = node.graph.dims(x.shape());
  require(equal(where(list.named, sizes, 1), 1),
          "an axis to remove does not have size 1");
  return rlx::reshape(x, bindSizes(list.others(sizes)));
}

Value run_time::unsqueeze(Node &node, Value x, Value axes) {
  AxisList list(node, axes, x.rank() + listOf(axes).dim(0).value());
  Value sizes = node.graph.dims(join({x.shape(), {1}}));
  return rlx::reshape(
      x,
      bindSizes(where(list.named, 1, select(sizes, 0, list.othersBefore()))));
}

/// Each axis becomes two, of which one has its size and the other size 1. The
/// second ones are reduced.
Value run_time::reduce(Node &node, Value x, Value axes,
                       llvm::function_ref<Value(Value, const Ints &)> formula) {
  AxisList list(node, axes, x.rank());
  Value sizes = node.graph.dims(x.shape());
  Shape kept = bindSizes(where(list.named, 1, sizes)), pairs;
  Ints seconds;
  for (auto [first, second] :
       llvm::zip(kept, bindSizes(where(list.named, sizes, 1)))) {
    pairs.insert(pairs.end(), {first, second});
    seconds.push_back(std::ssize(pairs) - 1);
  }
  Value y = cast(formula(rlx::reshape(x, pairs), seconds), x.dtype());
  return rlx::reshape(
      y, node.flag("keepdims", true) ? kept : bindSizes(list.others(sizes)));
}

Shape run_time::pads(Node &node) {
  Value x = node.input(0), given = listOf(node.input(1));
  AxisList list(node, node.has(3) ? node.input(3) : countUp(node, x.rank()),
                x.rank());
  if (given.dim(0) != 2 * list.length)
    invalid("expected {0} pads, found {1}", 2 * list.length,
            given.dim(0).str());
  Value before = rlx::slice(given, 0, 0, list.length);
  Value after = rlx::slice(given, 0, list.length, list.length);
  if (node.has(3)) {
    before = list.spread(before, 0);
    after = list.spread(after, 0);
  }
  // Binding the new sizes, and not the counts after, keeps those simple.
  Shape pads = join({bindIntegers(before),
                     bindSizes(node.graph.dims(x.shape()) + before + after)});
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    pads[x.rank() + axis] = pads[x.rank() + axis] - x.dim(axis) - pads[axis];
  if (!node.has(3))
    for (auto known = knownElements(given);
         int64_t axis : axisRange(0, x.rank()))
      if (auto low = known[axis], high = known[x.rank() + axis]; low && high)
        std::tie(pads[axis], pads[x.rank() + axis]) = std::pair(*low, *high);
  return pads;
}

} // namespace rlx::importer
