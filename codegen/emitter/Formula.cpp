// Traces an element back through the ops of a kernel to the buffers it reads.

#include "codegen/emitter/Formula.h"
#include "dialect/Kernels.h"
#include "dialect/ShapeRules.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace rlx {
namespace {

void ignoreUnitAxes(Shape &index, const Shape &shape) {
  for (auto [entry, size] : llvm::zip_equal(index, shape))
    if (size == 1)
      entry = 0;
}

} // namespace

Formula::Formula(KernelOp kernel, llvm::ArrayRef<Place> places)
    : kernel(kernel), anchorOp(anchorOf(kernel)), places(places) {}

const Element *Formula::add(Element element) {
  return &elements.emplace_back(std::move(element));
}

const Element *Formula::apply(Function function, DType dtype,
                              llvm::ArrayRef<const Element *> operands) {
  return add({.kind = Element::Apply,
              .dtype = dtype,
              .operands = {operands.begin(), operands.end()},
              .function = function});
}

const Element *Formula::literal(Scalar value, DType dtype) {
  return add({.kind = Element::Literal, .dtype = dtype, .literal = value});
}

const Element *Formula::indexValue(const Dim &dim) {
  return add({Element::Index, DType::I64, dim});
}

const Element *Formula::access(Element::Kind kind, size_t buffer, DType dtype,
                               const Shape &index, Bounds bounds) {
  Dim address;
  for (auto [entry, stride] : llvm::zip_equal(index, places[buffer].strides))
    address = address + entry * stride;
  return add({.kind = kind,
              .dtype = dtype,
              .index = address,
              .bounds = std::move(bounds),
              .buffer = buffer});
}

const Element *Formula::lookup(const std::string &symbol) const {
  auto found = lookups.find(symbol);
  return found == lookups.end() ? nullptr : found->second;
}

const Element *Formula::element(mlir::Value value, Shape index,
                                const Bounds &bounds) {
  TensorType type = typeOf(value);
  mlir::Operation *op = value.getDefiningOp();
  if (llvm::is_contained(type.shape, 0))
    return literal(0, type.dtype);
  if (op && op == anchorOp)
    return add({Element::Anchored, type.dtype});
  ignoreUnitAxes(index, type.shape);
  for (const auto &[knownIndex, knownBounds, known] : traced[value])
    if (knownIndex == index && knownBounds == bounds)
      return known;
  const Element *result =
      op ? trace(op, index, bounds)
         : access(Element::Load,
                  mlir::cast<mlir::BlockArgument>(value).getArgNumber(),
                  type.dtype, index, bounds);
  traced[value].emplace_back(index, bounds, result);
  return result;
}

const Element *Formula::store(Shape index) {
  mlir::Value root = kernel.getBody()->getTerminator()->getOperand(0);
  mlir::Value value = anchorOp ? anchorOp->getResult(0) : root;
  ignoreUnitAxes(index, shapeOf(value));
  // Fusion leaves only ops in between that agree on where an element goes.
  while (value != root) {
    if (value.use_empty())
      invalid("the kernel's result does not depend on its anchor");
    mlir::Operation *user = *value.user_begin();
    if (auto permute = mlir::dyn_cast<PermuteOp>(user))
      index = permuted(index, permute.getAxes());
    else if (auto reshape = mlir::dyn_cast<ReshapeOp>(user))
      index = reshapeIndex(index, shapeOf(value), shapeOf(reshape));
    value = user->getResult(0);
  }
  const Element *stored = element(root, index);
  access(Element::Store, kernel.getNumOperands(), dtypeOf(root), index, {});
  elements.back().operands = {stored};
  return &elements.back();
}

const Element *Formula::trace(mlir::Operation *op, Shape index,
                              const Bounds &bounds) {
  TensorType type = typeOf(op->getResult(0));
  auto input = [&](const Shape &at) {
    return element(op->getOperand(0), at, bounds);
  };
  return llvm::TypeSwitch<mlir::Operation *, const Element *>(op)
      .Case([&](ElementwiseOp elementwise) {
        llvm::SmallVector<const Element *> operands;
        for (mlir::Value operand : op->getOperands())
          operands.push_back(element(operand, index, bounds));
        if (std::optional<Scalar> value = elementwise.getLiteral())
          operands.push_back(literal(*value, operands[0]->dtype));
        return apply(elementwise.getFunction(), type.dtype, operands);
      })
      .Case<QuantizeOp, DequantizeOp>(
          [&](auto) { return traceQuantization(op, index, bounds); })
      .Case([&](FullOp full) { return literal(full.getValue(), type.dtype); })
      .Case([&](ArangeOp) { return indexValue(index[0]); })
      .Case([&](DimsOp dims) {
        const Element *position = indexValue(linearize(index, type.shape));
        const Element *result = literal(0, DType::I64);
        for (auto [number, value] : llvm::enumerate(dims.getValues())) {
          const Element *here = apply(Function::Equal, DType::Bool,
                                      {position, literal(number, DType::I64)});
          result = apply(Function::MaskWhere, DType::I64,
                         {result, here, indexValue(value)});
        }
        return result;
      })
      .Case([&](ReshapeOp reshape) {
        return input(
            reshapeIndex(index, type.shape, shapeOf(reshape.getInput())));
      })
      .Case([&](PermuteOp permute) {
        return input(
            permuted(index, mlir::invertPermutationVector(permute.getAxes())));
      })
      .Case([&](ExpandOp expand) {
        for (auto [entry, from, to] :
             llvm::zip(index, shapeOf(expand.getInput()), type.shape))
          if (stretches(from, to))
            entry = 0;
        return input(index);
      })
      .Case([&](SliceOp slice) {
        for (auto [entry, start, step] :
             llvm::zip(index, slice.getStarts(), slice.getSteps()))
          entry = start + entry * step;
        return input(index);
      })
      .Case([&](PackOp pack) {
        Dim columns = shapeOf(pack.getInput()).back();
        index.back() = index.end()[-3] * pack.getWidth() + index.back();
        index.erase(index.end() - 3);
        Bounds more;
        if (columns % pack.getWidth() != 0)
          more.push_back({index.back(), columns});
        return traceWithin(pack.getInput(), index, bounds, more, 0);
      })
      .Case([&](PadOp pad) { return tracePad(pad, index, bounds); })
      .Case([&](Im2colOp im2col) { return traceIm2col(im2col, index, bounds); })
      .Case([&](SelectOp select) {
        auto first = index.begin() + select.getAxis();
        Shape where(first, first + rankOf(select.getIndices()));
        index.insert(index.erase(first, first + std::ssize(where)), 0);
        return traceLookup(op, select.getAxis(), where, index, bounds);
      })
      .Case([&](GatherOp gather) {
        return traceLookup(op, gather.getAxis(), index, index, bounds);
      })
      .Default([](mlir::Operation *op) -> const Element * {
        invalid("{0} cannot be part of this kernel",
                op->getName().getStringRef());
      });
}

/// A scale of 1 and a zero point of 0 cost no instruction.
const Element *Formula::traceQuantization(mlir::Operation *op,
                                          const Shape &index,
                                          const Bounds &bounds) {
  using enum Function;
  DType real = dtypeOf(op->getOperand(1)), result = dtypeOf(op->getResult(0));
  auto operand = [&](unsigned number) {
    const Element *given = element(op->getOperand(number), index, bounds);
    if (given->kind == Element::Literal)
      return literal(given->literal.to(given->dtype), real);
    return given->dtype == real ? given : apply(Cast, real, given);
  };
  auto is = [](const Element *parameter, double number) {
    return parameter->kind == Element::Literal &&
           parameter->literal.as<double>() == number;
  };
  const Element *x = operand(0), *scale = operand(1), *zero = operand(2);
  auto shift = [&](Function function, const Element *value) {
    return is(zero, 0) ? value : apply(function, real, {value, zero});
  };
  auto stretch = [&](Function function, const Element *value) {
    return is(scale, 1) ? value : apply(function, real, {value, scale});
  };
  if (mlir::isa<DequantizeOp>(op))
    return stretch(Mul, shift(Sub, x));
  const Element *steps = stretch(Div, x);
  if (result == DType::U8 && is(zero, 0))
    return add({.kind = Element::Byte, .dtype = result, .operands = {steps}});
  return apply(Cast, result, shift(Add, apply(Round, real, steps)));
}

/// The element where `more` holds, and `fill` elsewhere.
const Element *Formula::traceWithin(mlir::Value value, const Shape &index,
                                    Bounds bounds, const Bounds &more,
                                    Scalar fill) {
  llvm::append_range(bounds, more);
  const Element *inner = element(value, index, bounds);
  if (more.empty() || (inner->kind == Element::Load && fill.bits() == 0))
    return inner;
  const Element *inside = add({Element::Inside, DType::Bool, 0, more});
  return apply(Function::MaskWhere, inner->dtype,
               {literal(fill, inner->dtype), inside, inner});
}

const Element *Formula::tracePad(PadOp pad, Shape index, const Bounds &bounds) {
  if (llvm::is_contained(shapeOf(pad.getInput()), 0))
    return literal(pad.getValue(), dtypeOf(pad));
  Bounds more;
  Dim column = index.empty() ? 0 : index.back() - pad.getBefore().back();
  for (auto [entry, size, before, after] : llvm::zip(
           index, shapeOf(pad.getInput()), pad.getBefore(), pad.getAfter())) {
    entry = entry - before;
    if ((-before).isNonNegative() && (-after).isNonNegative())
      continue;
    switch (pad.getMode()) {
    case PadMode::Constant:
      more.push_back({entry, size});
      break;
    case PadMode::Edge:
      entry = min(max(entry, 0), size - 1);
      break;
    case PadMode::Wrap:
      entry = entry % size;
      break;
    case PadMode::Reflect:
      Dim period = max(2 * (size - 1), 1);
      bool reflectsOnce = (size - 1 - max(before, after)).isNonNegative();
      entry = reflectsOnce ? max(entry, -entry) : entry % period;
      entry = min(entry, period - entry);
      break;
    }
  }
  const Element *anywhere =
      traceWithin(pad.getInput(), index, bounds, more, pad.getValue());
  if (index.empty() || index.back() == column)
    return anywhere;
  // Most vectors of a row lie between its ends, where they are not scattered.
  Bounds interior{{column, shapeOf(pad.getInput()).back()}};
  index.back() = column;
  const Element *within = element(pad.getInput(), index, bounds);
  return add(
      {Element::Shortcut, anywhere->dtype, 0, interior, {within, anywhere}});
}

const Element *Formula::traceIm2col(Im2colOp op, const Shape &index,
                                    const Bounds &bounds) {
  Window window = op.getWindow();
  Shape shape = shapeOf(op.getInput());
  bool last = op.getChannelsLast();
  size_t firstSpatial = last ? 1 : 2;
  Shape rows{shape[0]}, columns(window.kernel.begin(), window.kernel.end());
  for (size_t axis = 0; axis < window.rank(); ++axis)
    rows.push_back(window.positions(axis, shape[firstSpatial + axis]));
  columns.insert(last ? columns.end() : columns.begin(),
                 last ? shape.back() : shape[1]);
  Shape row = reshapeIndex({index[0]}, {product(rows)}, rows);

  // A column's index is laid out like the input's, but for the batch.
  Shape at = reshapeIndex({index[1]}, {product(columns)}, columns);
  at.insert(at.begin(), row[0]);
  Bounds more;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    Dim &entry = at[firstSpatial + axis];
    entry = row[axis + 1] * window.strides[axis] +
            entry * window.dilations[axis] - window.padBefore[axis];
    if (window.padBefore[axis] != 0 || window.padAfter[axis] != 0)
      more.push_back({entry, shape[firstSpatial + axis]});
  }
  return traceWithin(op.getInput(), at, bounds, more, 0);
}

/// The input at `index`, but on `axis` at what the indices hold at `where`.
const Element *Formula::traceLookup(mlir::Operation *op, int64_t axis,
                                    const Shape &where, Shape index,
                                    const Bounds &bounds) {
  Dim size = shapeOf(op->getOperand(0))[axis];
  const Element *given = element(op->getOperand(1), where, bounds);
  const Element *position = apply(Function::Cast, DType::I64, given);
  auto ifNegative = [&](const Element *replacement) {
    const Element *negative =
        apply(Function::Lower, DType::Bool, {position, literal(0, DType::I64)});
    position = apply(Function::MaskWhere, DType::I64,
                     {position, negative, replacement});
  };
  if (kindOf(given->dtype) == ScalarKind::Int)
    ifNegative(apply(Function::Add, DType::I64, {position, indexValue(size)}));
  // A symbol cannot be negative, so this is the way to be out of range.
  ifNegative(indexValue(size));
  std::string symbol = "d" + std::to_string(lookups.size());
  lookups[symbol] = position;
  index[axis] = Dim::symbol(symbol);
  return traceWithin(op->getOperand(0), index, bounds, {{index[axis], size}},
                     0);
}

} // namespace rlx
