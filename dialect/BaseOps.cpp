#include "dialect/ShapeRules.h"

namespace rlx {
namespace {

/// The type that the op states for its result, whose sizes must be sizes.
ResultTypes stated(mlir::Operation *op, DType dtype, Conditions &conditions) {
  Shape shape = shapeOf(op->getResult(0));
  Shape from = op->getNumOperands() ? shapeOf(op->getOperand(0)) : shape;
  for (const Dim &size : shape)
    if (!llvm::is_contained(from, size) || op->getNumOperands() == 0)
      conditions.require(
          {Relation::AtLeast, size, 0, "a size is negative", from, shape});
  return {{dtype, shape}};
}

} // namespace

ResultTypes ConstantOp::inferTypes(Conditions &) {
  if (!mlir::isa<mlir::DenseElementsAttr, mlir::DenseResourceElementsAttr>(
          getValue()) ||
      !getType().hasStaticShape())
    invalid("expected dense or dense_resource elements of a static shape");
  return {typeOf(getType())};
}

ResultTypes FullOp::inferTypes(Conditions &conditions) {
  getValue().to(dtypeOf(getResult()));
  return stated(*this, dtypeOf(getResult()), conditions);
}

ResultTypes ArangeOp::inferTypes(Conditions &conditions) {
  checkLength(rankOf(getResult()), 1, "axis");
  return stated(*this, DType::I64, conditions);
}

ResultTypes DimsOp::inferTypes(Conditions &) {
  Shape shape = shapeOf(getResult());
  checkLength(getValues().size(), product(shape).value(), "values");
  return {{DType::I64, shape}};
}

ResultTypes ReshapeOp::inferTypes(Conditions &conditions) {
  Shape from = shapeOf(getInput()), to = shapeOf(getResult());
  conditions.require({Relation::Equal, product(from), product(to),
                      "the numbers of elements differ", from, to});
  return stated(*this, dtypeOf(getInput()), conditions);
}

ResultTypes PermuteOp::inferTypes(Conditions &) {
  TensorType type = typeOf(getInput());
  llvm::ArrayRef<int64_t> axes = getAxes();
  checkLength(axes.size(), type.shape.size(), "axes");
  for (int64_t axis : axes) {
    checkAxis(axis, type.shape);
    if (llvm::count(axes, axis) > 1)
      invalid("axis {0} is named twice", axis);
  }
  return {{type.dtype, permuted(type.shape, axes)}};
}

ResultTypes ExpandOp::inferTypes(Conditions &conditions) {
  Shape from = shapeOf(getInput()), to = shapeOf(getResult());
  checkSameRank(from, to);
  for (auto [size, target] : llvm::zip(from, to))
    conditions.require({Relation::Stretches, size, target,
                        "the shapes do not broadcast", from, to});
  return stated(*this, dtypeOf(getInput()), conditions);
}

ResultTypes SliceOp::inferTypes(Conditions &conditions) {
  Shape from = shapeOf(getInput()), to = shapeOf(getResult());
  Shape starts = getStarts();
  checkSameRank(from, to);
  checkLength(starts.size(), from.size(), "starts");
  checkLength(getSteps().size(), from.size(), "steps");
  for (auto [limit, size, start, step] :
       llvm::zip(from, to, starts, getSteps())) {
    if (step == 0)
      invalid("a step is zero");
    if (start == 0 && step == 1 && size == limit)
      continue;
    // An empty slice reads nothing, so it may start anywhere.
    Dim reads = min(size, 1), last = start + (size - 1) * step;
    for (const Dim &room :
         {step > 0 ? start : last, limit - 1 - (step > 0 ? last : start)})
      if (!room.isNonNegative())
        conditions.require({Relation::AtLeast, room * reads, 0,
                            "the slice leaves its input", from, to});
  }
  return stated(*this, dtypeOf(getInput()), conditions);
}

void SliceOp::transposeAttributes(llvm::ArrayRef<int64_t> axes) {
  setStarts(permuted(getStarts(), axes));
  setSteps(permuted(getSteps(), axes));
}

ResultTypes CatOp::inferTypes(Conditions &conditions) {
  if (getParts().empty())
    invalid("there is nothing to join");
  Shape first = shapeOf(getParts().front()), shape = first;
  checkAxis(getAxis(), first);
  for (mlir::Value part : getParts().drop_front()) {
    Shape next = shapeOf(part);
    checkSameRank(first, next);
    for (int64_t axis = 0; axis < std::ssize(first); ++axis)
      if (axis != getAxis())
        conditions.require({Relation::Equal, first[axis], next[axis],
                            "the shapes differ off the joined axis", first,
                            next});
    shape[getAxis()] = shape[getAxis()] + next[getAxis()];
  }
  return {{commonDType(getParts(), Accepts::Anything), shape}};
}

void CatOp::transposeAttributes(llvm::ArrayRef<int64_t> axes) {
  setAxis(positionOf(getAxis(), axes));
}

ResultTypes PadOp::inferTypes(Conditions &conditions) {
  TensorType input = typeOf(getInput()), type = input;
  Shape before = getBefore(), after = getAfter();
  checkLength(before.size(), type.shape.size(), "counts before");
  checkLength(after.size(), type.shape.size(), "counts after");
  getValue().to(type.dtype);
  for (auto [size, low, high] : llvm::zip(type.shape, before, after))
    size = size + low + high;
  for (auto [from, to] : llvm::zip(input.shape, type.shape)) {
    if (from != to)
      conditions.require({Relation::AtLeast, to, 0,
                          "more is cropped than there is", input.shape,
                          type.shape});
    if (getMode() != PadMode::Constant && from != to)
      conditions.require({Relation::AtLeast, from, min(product(type.shape), 1),
                          "an empty axis has no elements to repeat",
                          input.shape, type.shape});
  }
  return {type};
}

void PadOp::transposeAttributes(llvm::ArrayRef<int64_t> axes) {
  setBefore(permuted(getBefore(), axes));
  setAfter(permuted(getAfter(), axes));
}

ResultTypes SelectOp::inferTypes(Conditions &) {
  TensorType type = typeOf(getInput());
  Shape indices = shapeOf(getIndices());
  commonDType(getIndices(), Accepts::Integers);
  checkAxis(getAxis(), type.shape);
  type.shape.insert(type.shape.erase(type.shape.begin() + getAxis()),
                    indices.begin(), indices.end());
  return {type};
}

bool SelectOp::wantsChannelsTogether(int64_t many) {
  // An element that is loaded by itself costs as much as copying so many.
  constexpr int64_t copiesPerGather = 8;
  Shape shape = shapeOf(getInput());
  Dim taken = product(shapeOf(getIndices()));
  return getAxis() + 1 < std::ssize(shape) && taken != 1 &&
         (shape.back() - many).isNonNegative() &&
         !(shape[getAxis()] - taken * copiesPerGather).isNonNegative();
}

void checkElementIndices(mlir::Value tensor, mlir::Value positions,
                         int64_t indexed, Conditions &conditions) {
  Shape input = shapeOf(tensor), indices = shapeOf(positions);
  commonDType(positions, Accepts::Integers);
  checkAxis(indexed, input);
  checkSameRank(input, indices);
  for (int64_t axis = 0; axis < std::ssize(input); ++axis)
    if (axis != indexed)
      conditions.require({Relation::AtLeast, input[axis], indices[axis],
                          "the input is smaller than the indices", input,
                          indices});
}

ResultTypes GatherOp::inferTypes(Conditions &conditions) {
  checkElementIndices(getInput(), getIndices(), getAxis(), conditions);
  return {{dtypeOf(getInput()), shapeOf(getIndices())}};
}

} // namespace rlx
