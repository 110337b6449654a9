// Burn's operations that make or move elements.

#include "builder/Serial.h"
#include "frontend/burn/Operation.h"

namespace rlx::importer::burn {
namespace {

Value swapDims(Operation &op) {
  Value x = op["input"];
  Ints axes = axisRange(0, x.rank());
  std::swap(axes[op.axis("dim1", x)], axes[op.axis("dim2", x)]);
  return permute(x, axes);
}

Value flip(Operation &op) {
  Value x = op["input"];
  for (int64_t axis : Operation::countsIn(op.payload["axes"]))
    x = slice(x, axis, max(x.dim(axis) - 1, 0), x.dim(axis), -1);
  return x;
}

/// The windows replace the axis, and their elements make a new last one.
Value unfold(Operation &op) {
  Value x = op["input"];
  int64_t axis = op.axis("dim", x), size = op.count("size");
  Window window = completeWindow({{size}, {op.count("step")}}, 1);
  Dim windows = max(window.positions(0, x.dim(axis)), 0);
  return moveAxis(select(x, axis, tapPositions(op, window, 0, windows, size)),
                  axis + 1, -1);
}

/// A negative step walks the same range from its last element.
Value sliced(Operation &op, Value x) {
  for (auto [axis, range] : llvm::enumerate(op.payload["ranges"].items())) {
    int64_t size = x.dim(static_cast<int64_t>(axis)).value();
    auto bound = [&](int64_t index) {
      return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
    };
    int64_t start = bound(range["start"].integer());
    int64_t end = range.has("end") ? bound(range["end"].integer()) : size;
    int64_t step = std::clamp(range["step"].integer(), -size - 1, size + 1);
    if (step == 0)
      range.fail("the step is zero");
    Dim count = ceilDiv(max(end - start, 0), std::abs(step));
    int64_t first = step > 0 ? start : end - 1;
    x = slice(x, static_cast<int64_t>(axis), count == 0 ? 0 : first, count,
              step);
  }
  return x;
}

Value sliceAssign(Operation &op) {
  Value x = op["tensor"];
  Value places = sliced(op, reshape(op.arange(product(x.shape())), x.shape()));
  Value values = expand(op["value"], places.shape());
  return reshape(
      scatter(mergeFrom(x, 0), 0, mergeFrom(places, 0), mergeFrom(values, 0)),
      x.shape());
}

std::optional<ReduceKind> updateIn(const JsonView &json) {
  using enum ReduceKind;
  constexpr std::array<std::optional<ReduceKind>, 5> kinds{std::nullopt, Sum,
                                                           Prod, Min, Max};
  return kinds[choice(json, {"Assign", "Add", "Mul", "Min", "Max"})];
}

Value scatterOp(Operation &op) {
  Value x = op["tensor"], indices = op["indices"];
  return scatterAnyType(x, op.axis("dim", x), indices, op["value"],
                        updateIn(op.payload["update"]));
}

Value selectAssign(Operation &op) {
  Value x = op["tensor"], values = op["value"];
  int64_t axis = op.axis("dim", x);
  Value indices = alignAt(mergeFrom(op["indices"], 0), axis, x.rank());
  return scatterAnyType(x, axis, expand(indices, values.shape()), values,
                        updateIn(op.payload["update"]));
}

Value scatterNd(Operation &op) {
  Value x = op["data"], indices = op["indices"];
  return scatterSlices(op, x, indices, op["values"],
                       updateIn(op.payload["reduction"]));
}

Value gatherNd(Operation &op) {
  Value x = op["data"];
  return gatherSlices(op, x, op["indices"], 0);
}

auto lookUp(Value (*take)(Value, int64_t, Value)) {
  return [=](Operation &op) {
    Value x = op["tensor"];
    return take(x, op.axis("dim", x), op["indices"]);
  };
}

Value maskWhere(Operation &op) {
  Value x = op["tensor"], mask = op["mask"];
  return where(mask, op["value"], x);
}

Value maskFill(Operation &op) {
  Value x = op["tensor"];
  return where(op["mask"], op.scalar("value", x.dtype()), x);
}

Value repeatDim(Operation &op) {
  Value x = op["tensor"];
  int64_t axis = op.axis("dim", x), times = op.count("times");
  Shape split = x.shape(), merged = split;
  split.insert(split.begin() + axis, 1);
  x = reshape(x, split);
  split[axis] = times;
  merged[axis] = merged[axis] * times;
  return reshape(expand(x, split), merged);
}

Value catOp(Operation &op) {
  Values parts;
  for (const JsonView &tensor : op.payload["tensors"].items())
    parts.push_back(op.read(tensor));
  return cat(parts, op.count("dim"));
}

auto toOutShape(Value (*change)(Value, const Shape &)) {
  return [=](Operation &op) { return change(op["input"], op.outType().shape); };
}

auto filled(int value) {
  return [=](Operation &op) { return op.full(op.outType(), value); };
}

Value permuteOp(Operation &op) {
  return permute(op["input"], Operation::countsIn(op.payload["axes"]));
}

template <typename Handler>
auto negated(Handler handler) {
  return [=](Operation &op) { return apply(Function::Not, handler(op)); };
}

/// Whether all (Min) or any (Max) of the elements are not zero.
auto truthOf(ReduceKind kind, bool alongAxis) {
  return [=](Operation &op) {
    Value x = cast(cast(op["input"], DType::Bool), DType::U8);
    Value truth = alongAxis ? reduce(x, kind, {op.axis("axis", x)})
                            : reduce(mergeFrom(x, 0), kind, {0});
    return cast(truth, DType::Bool);
  };
}

} // namespace

Value castOp(Operation &op) { return cast(op["input"], op.outType().dtype); }

Handlers baseHandlers() {
  return {
      {"All", truthOf(ReduceKind::Min, /*alongAxis=*/false)},
      {"AllDim", truthOf(ReduceKind::Min, /*alongAxis=*/true)},
      {"Any", truthOf(ReduceKind::Max, /*alongAxis=*/false)},
      {"AnyDim", truthOf(ReduceKind::Max, /*alongAxis=*/true)},
      {"Cast", castOp},
      {"Cat", catOp},
      {"Empty", filled(0)},
      {"Equal", binary(Function::Equal)},
      {"EqualElem", withScalar(Function::Equal)},
      {"Expand", toOutShape(expand)},
      {"Flip", flip},
      {"Gather", lookUp(gather)},
      {"GatherNd", gatherNd},
      {"MaskFill", maskFill},
      {"MaskWhere", maskWhere},
      {"NotEqual", negated(binary(Function::Equal))},
      {"NotEqualElem", negated(withScalar(Function::Equal))},
      {"Ones", filled(1)},
      {"Permute", permuteOp},
      {"RepeatDim", repeatDim},
      {"Reshape", toOutShape(reshape)},
      {"Scatter", scatterOp},
      {"ScatterNd", scatterNd},
      {"Select", lookUp(select)},
      {"SelectAssign", selectAssign},
      {"Slice", [](Operation &op) { return sliced(op, op["tensor"]); }},
      {"SliceAssign", sliceAssign},
      {"SwapDims", swapDims},
      {"Unfold", unfold},
      {"Zeros", filled(0)},
  };
}

} // namespace rlx::importer::burn
