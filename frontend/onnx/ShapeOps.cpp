// Ops that rearrange, repeat, join and pad elements.

#include "frontend/onnx/RunTimeShapes.h"

namespace rlx::importer {
namespace {

/// The size that makes `known` hold as many elements as `shape`.
Dim remainingSize(Shape shape, const Shape &known) {
  // Cancelling first keeps the result defined where a symbol is zero.
  Dim divisor = 1;
  for (const Dim &size : known) {
    auto same = llvm::find(shape, size);
    if (same == shape.end() || size.isConstant())
      divisor = divisor * size;
    else
      shape.erase(same);
  }
  if (divisor == 0)
    invalid("a size of -1 is ambiguous beside a size of 0");
  return product(shape) / divisor;
}

/// A size that is worked out from others may be 0 or -1, and then has their
/// meanings. `copied` is what a zero stands for.
Dim meaningOf(Node &node, const Dim &size, const Dim &copied) {
  if (size.isConstant() || size == copied)
    return size == 0 ? copied : size;
  Dim all = product(node.input(0).shape());
  Dim least = node.folder.facts().smaller(copied, 1);
  // A library need not fail where only the shape of an empty result is at
  // stake.
  if (!node.bets.canRetract && copied != 0)
    least = all % size == 0 ? 0 : min(all, 1);
  if (node.bets.isNonNegative(size - least,
                              "a computed size is neither 0 nor -1"))
    return size;
  if (node.bets.isNonNegative(size, "a computed size is 0"))
    return copied;
  requireEqual(node.graph, size, -1, "a size is negative");
  return -1;
}

Value reshapeOp(Node &node) {
  if (node.isRunTime(1))
    return run_time::reshape(node);
  Value x = node.input(0);
  std::optional<Shape> given = node.list("shape", 1, 5);
  if (!given)
    invalid("the shape is missing");
  Shape shape = *given, known;
  bool allowZero = node.flag("allowzero");
  for (auto [axis, size] : llvm::enumerate(shape)) {
    bool copies = !allowZero && (size == 0 || std::cmp_less(axis, x.rank()));
    size =
        meaningOf(node, size, copies ? x.dim(static_cast<int64_t>(axis)) : 0);
    if (size != -1)
      known.push_back(size);
  }
  if (shape.size() - known.size() > 1)
    invalid("the shape {0} holds -1 more than once", str(*given));
  if (auto open = llvm::find(shape, Dim(-1)); open != shape.end())
    *open = remainingSize(x.shape(), known);
  return reshape(x, shape);
}

Value flatten(Node &node) {
  Value x = node.input(0);
  int64_t axis = node.attr("axis", 1);
  if (axis != x.rank())
    axis = normalizeAxis(axis, x.rank());
  return reshape(x, {product(subShape(x.shape(), 0, axis)),
                     product(subShape(x.shape(), axis, x.rank()))});
}

Value squeeze(Node &node) {
  Value x = node.input(0);
  if (node.isRunTime(1))
    return run_time::squeeze(node, x, node.input(1));
  Shape shape = x.shape();
  Ints axes = node.axes(1, 13, x.rank()).value_or(Ints());
  for (int64_t axis : axes)
    if (!shape[axis].isConstant())
      requireEqual(node.graph, shape[axis], 1,
                   "an axis to remove does not have size 1");
    else if (shape[axis] != 1)
      invalid("axis {0} of {1} does not have size 1", axis, str(shape));
  if (!axes.empty())
    return dropAxes(x, axes);
  DimFacts &facts = node.folder.facts();
  for (int64_t axis : axisRange(0, x.rank())) {
    Dim isOne = 1 - facts.isLess(shape[axis], 1) - facts.isLess(1, shape[axis]);
    if (node.bets.choose(isOne, false, [&](int64_t is) -> std::string {
          return llvm::formatv("{0} is {1}1, as a Squeeze has no axes",
                               shape[axis].str(), is ? "" : "not ");
        }))
      axes.push_back(axis);
  }
  return dropAxes(x, axes);
}

Value unsqueeze(Node &node) {
  Value x = node.input(0);
  if (node.isRunTime(1))
    return run_time::unsqueeze(node, x, node.input(1));
  std::optional<Shape> given = node.list("axes", 1, 13);
  if (!given)
    invalid("the axes are missing");
  Ints axes = normalizeAxes(staticSizes(*given), x.rank() + std::ssize(*given));
  llvm::sort(axes);
  Shape shape = x.shape();
  for (int64_t axis : axes)
    shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Value transpose(Node &node) {
  Value x = node.input(0);
  Ints reversed = axisRange(0, x.rank());
  std::ranges::reverse(reversed);
  return permute(x, node.find<Ints>("perm").value_or(reversed));
}

Value expandOp(Node &node) {
  Value x = node.input(0);
  Shape sizes = node.dims(1), shape = broadcastShapes(x.shape(), sizes);
  requireStretches(node.graph, sizes, shape);
  return expand(x, shape);
}

Value repeatAxis(Value x, int64_t axis, const Dim &count) {
  if (count == 1)
    return x;
  Shape outer = subShape(x.shape(), 0, axis);
  Shape inner = subShape(x.shape(), axis, x.rank());
  Value copies = expand(reshape(x, join({outer, {1}, inner})),
                        join({outer, {count}, inner}));
  inner.front() = inner.front() * count;
  return reshape(copies, join({outer, inner}));
}

Value tile(Node &node) {
  Value x = node.input(0);
  if (node.opset < 6)
    return repeatAxis(x, normalizeAxis(node.dim(2).value(), x.rank()),
                      node.dim(1));
  Shape repeats = node.dims(1);
  if (std::ssize(repeats) != x.rank())
    invalid("expected {0} repeats, found {1}", x.rank(), repeats.size());
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    x = repeatAxis(x, axis, repeats[axis]);
  return x;
}

/// ONNX Runtime lets a part that adds nothing have any sizes on the other axes.
Value concat(Node &node) {
  Values parts = node.inputs();
  int64_t rank = parts[0].rank();
  int64_t axis = normalizeAxis(
      node.opset < 4 ? node.attr("axis", 1) : node.attr<int64_t>("axis"), rank);
  bool agree = true;
  for (Value part : llvm::drop_begin(parts))
    for (int64_t other = 0; agree && part.rank() == rank && other < rank;
         ++other)
      if (Dim excess = part.dim(other) - parts[0].dim(other);
          other != axis && (excess.isConstant() || node.bets.canRetract))
        agree = node.bets.isNonNegative(excess, "the parts agree") &&
                node.bets.isNonNegative(-excess, "the parts agree");
  if (agree)
    return cat(parts, axis);
  Values full;
  for (Value part : parts)
    if (part.rank() != rank ||
        node.bets.isNonNegative(part.dim(axis) - 1, "a part is not empty"))
      full.push_back(part);
  return full.empty() ? parts[0] : cat(full, axis);
}

Results split(Node &node) {
  Value x = node.input(0);
  int64_t axis = node.attr("axis", 0);
  auto count = static_cast<int64_t>(node.outputCount());
  if (count == 0 || node.find<int64_t>("num_outputs").value_or(count) != count)
    invalid("the node has {0} outputs, which is not the number of parts",
            count);
  Shape sizes = node.list("split", 1, node.has(1) ? 1 : 13).value_or(Shape());
  if (sizes.empty()) {
    sizes.assign(count, ceilDiv(x.dim(axis), count));
    // Since opset 18, the last part may be smaller.
    if (node.opset >= 18)
      sizes.back() = x.dim(axis) - sizes.front() * (count - 1);
  }
  Dim total;
  for (const Dim &size : sizes)
    total = total + size;
  Dim excess = total - x.dim(axis);
  if (std::ssize(sizes) != count || (excess.isConstant() && excess != 0))
    invalid("cannot split a size of {0} into {1} outputs of sizes {2}",
            x.dim(axis).str(), count, str(sizes));
  requireEqual(node.graph, total, x.dim(axis),
               "the parts do not add up to the axis");
  Results parts;
  Dim start;
  for (const Dim &size : sizes) {
    parts.push_back(slice(x, axis, start, size));
    start = start + size;
  }
  return parts;
}

/// Takes off what the negative counts do, and makes those zero, since what is
/// repeated comes from the rest.
Value cropped(Node &node, Value x, Shape &before, Shape &after) {
  const DimFacts &facts = node.folder.facts();
  for (int64_t axis : axisRange(0, x.rank())) {
    Dim start = facts.larger(-before[axis], 0),
        cut = facts.larger(-after[axis], 0);
    // ONNX Runtime lets an empty axis lose at one end what it gains at the
    // other.
    Dim rest = x.dim(axis) - start - cut, kept = facts.larger(rest, 0);
    x = slice(x, axis, min(start, x.dim(axis) - kept), kept);
    before[axis] = before[axis] + start;
    after[axis] = after[axis] + cut + rest - kept;
  }
  return x;
}

Value padOp(Node &node) {
  Value x = node.input(0);
  bool isLate = node.isRunTime(1) || node.isRunTime(3);
  Shape pads = isLate ? run_time::pads(node)
                      : node.list(node.opset < 2 ? "paddings" : "pads", 1, 11)
                            .value_or(Shape());
  Ints axes = node.has(3) && !isLate ? normalizeAxes(node.ints(3), x.rank())
                                     : axisRange(0, x.rank());
  if (pads.size() != 2 * axes.size())
    invalid("expected {0} pads, found {1}", 2 * axes.size(), pads.size());
  Shape before(x.rank(), 0), after(x.rank(), 0);
  for (auto [index, axis] : llvm::enumerate(axes)) {
    before[axis] = pads[index];
    after[axis] = pads[index + axes.size()];
  }

  std::string mode =
      node.choice("mode", {"constant", "edge", "reflect", "wrap"});
  Value filler = node.optionalInput(2);
  std::optional<Scalar> value = node.opset < 11 ? node.attr("value", 0.0) : 0;
  if (mode != "constant")
    return pad(cropped(node, x, before, after), before, after,
               mode == "edge"      ? PadMode::Edge
               : mode == "reflect" ? PadMode::Reflect
                                   : PadMode::Wrap);
  if (filler)
    value = node.literal(2);
  if (value)
    return pad(x, before, after, PadMode::Constant, *value);
  Value inside =
      pad(node.graph.full({DType::Bool, x.shape()}, true), before, after);
  return where(inside, pad(x, before, after), reshape(filler, {}));
}

/// N, C, H, W and the block's size.
std::array<Dim, 5> blockGeometry(Node &node) {
  Value x = node.input(0);
  auto block = node.attr<int64_t>("blocksize");
  if (x.rank() != 4 || block < 1)
    invalid("expected an input of rank 4 and a positive block size, found {0} "
            "and {1}",
            str(x.shape()), block);
  return {x.dim(0), x.dim(1), x.dim(2), x.dim(3), block};
}

Value depthToSpace(Node &node) {
  auto [n, c, h, w, b] = blockGeometry(node);
  Value x = node.input(0);
  Dim depth = c / (b * b);
  x = node.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? permute(reshape(x, {n, b, b, depth, h, w}), {0, 3, 4, 1, 5, 2})
          : permute(reshape(x, {n, depth, b, b, h, w}), {0, 1, 4, 2, 5, 3});
  return reshape(x, {n, depth, h * b, w * b});
}

Value spaceToDepth(Node &node) {
  auto [n, c, h, w, b] = blockGeometry(node);
  Value blocks = reshape(node.input(0), {n, c, h / b, b, w / b, b});
  return reshape(permute(blocks, {0, 3, 5, 1, 2, 4}),
                 {n, c * b * b, h / b, w / b});
}

} // namespace

std::vector<Handler> shapeHandlers() {
  return {
      {"Concat", concat},
      {"DepthToSpace", depthToSpace},
      {"Expand", expandOp},
      {"Flatten", flatten},
      {"Pad", padOp},
      {"Reshape", reshapeOp},
      {"SpaceToDepth", spaceToDepth},
      {"Split", split},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
  };
}

} // namespace rlx::importer
