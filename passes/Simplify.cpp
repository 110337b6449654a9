// Each rule returns what replaces its op's result, or null.

#include "builder/Before.h"
#include "builder/Commuted.h"
#include "builder/Constants.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include "llvm/ADT/TypeSwitch.h"

#include <deque>

namespace rlx {

#define GEN_PASS_DEF_SIMPLIFY
#include "passes/Passes.h.inc"

namespace {

using enum Function;

mlir::Value useLiteralForm(ElementwiseOp op) {
  Before b(op);
  Value lhs = b(op->getOperand(0)), rhs = b(op->getOperand(1));
  Function function = op.getFunction();
  Shape shape = shapeOf(op->getResult(0));
  if (auto literal = uniformValue(unwrap(rhs)); literal && lhs.shape() == shape)
    return unwrap(apply(function, lhs, *literal));
  std::optional<Scalar> literal = uniformValue(unwrap(lhs));
  if (!literal || rhs.shape() != shape)
    return {};
  if (function == Div && *literal == Scalar(1.0))
    return unwrap(1 / rhs);
  if (std::optional<Function> swapped = commuted(function, *literal))
    return unwrap(apply(*swapped, rhs, *literal));
  return {};
}

/// Whether `value` is an arange, perhaps reshaped.
bool countsFromZero(mlir::Value value) {
  auto reshape = value.getDefiningOp<ReshapeOp>();
  mlir::Value source = reshape ? reshape.getInput() : value;
  return mlir::isa_and_present<ArangeOp>(source.getDefiningOp());
}

mlir::Value simplifyLiteralForm(ElementwiseOp op, Scalar literal) {
  mlir::Value x = op->getOperand(0);
  Function function = op.getFunction();
  Scalar number = literal.to(dtypeOf(x)).as<double>();
  // Adding 0.0 would turn -0.0 into 0.0; adding -0.0 changes nothing.
  Scalar addsNothing = isFloat(dtypeOf(x)) ? -0.0 : 0.0;
  if ((llvm::is_contained({Mul, Div, Pow}, function) && number == 1.0) ||
      (function == Add && number == addsNothing) ||
      (llvm::is_contained({Sub, Or, Xor}, function) && number == 0.0) ||
      (function == And && literal.to(dtypeOf(x)) == Scalar(true)))
    return x;
  if ((function == GreaterEqual || function == Lower) && number == 0.0 &&
      countsFromZero(x))
    return Builder(op).full(typeOf(op->getResult(0)), function == GreaterEqual);
  if (auto inner = x.getDefiningOp<XorScalarOp>();
      inner && function == Xor && inner.getRhs() == literal)
    return inner.getLhs();
  if (function != Pow || (number != 2.0 && number != 3.0))
    return {};
  Before b(op);
  Value base = b(x);
  return unwrap(number == 2.0 ? base * base : base * base * base);
}

/// The shape of `value` without the axes along which it only repeats.
Shape unrepeatedShape(mlir::Value value) {
  Shape shape = shapeOf(value);
  if (value.getDefiningOp<FullOp>())
    return Shape(shape.size(), 1);
  auto expand = value.getDefiningOp<ExpandOp>();
  if (!expand)
    return shape;
  Shape from = shapeOf(expand.getInput());
  // A symbolic size stretches by an expand only.
  return llvm::equal(from, shape,
                     [](auto &a, auto &b) { return a == b || a == 1; })
             ? from
             : shape;
}

/// Computes each distinct element once, and repeats the result instead.
mlir::Value skipRepeats(ElementwiseOp op) {
  Builder builder(op);
  mlir::Operation *copy = nullptr;
  for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
    Shape shape = unrepeatedShape(operand);
    if (shape == shapeOf(operand))
      continue;
    if (!copy)
      copy = builder.builder.clone(*op);
    auto full = operand.getDefiningOp<FullOp>();
    copy->setOperand(index, full ? Builder(copy).full({dtypeOf(full), shape},
                                                      full.getValue())
                                 : operand.getDefiningOp()->getOperand(0));
  }
  return copy ? builder.expand(Builder::infer(copy)->getResult(0),
                               shapeOf(op->getResult(0)))
              : mlir::Value();
}

mlir::Value simplifyFunction(ElementwiseOp op) {
  mlir::Value first = op->getOperand(0), result = op->getResult(0);
  if (std::optional<Scalar> literal = op.getLiteral())
    return simplifyLiteralForm(op, *literal);
  if (op.getFunction() == Cast && first.getType() == result.getType())
    return first;
  if (auto inner = first.getDefiningOp<BitcastOp>();
      inner && op.getFunction() == Bitcast && isInteger(dtypeOf(first)) &&
      inner.getInput().getType() == result.getType())
    return inner.getInput();
  if (op.getFunction() == MaskWhere)
    if (std::optional<Scalar> mask = uniformValue(op->getOperand(1)))
      return Builder(op).expand(mask->as<bool>() ? op->getOperand(2) : first,
                                shapeOf(result));
  return op->getNumOperands() == 2 ? useLiteralForm(op) : mlir::Value();
}

mlir::Value simplify(ElementwiseOp op) {
  mlir::Value simpler = simplifyFunction(op);
  return simpler ? simpler : skipRepeats(op);
}

/// Exporters merge the batch axes around a transpose. If `op` regroups only
/// leading axes that `permute` leaves alone, it can join the reshape above.
mlir::Value joinAcross(ReshapeOp op, PermuteOp permute) {
  auto inner = permute.getInput().getDefiningOp<ReshapeOp>();
  if (!inner)
    return {};
  Shape from = shapeOf(inner), middle = shapeOf(permute), to = shapeOf(op);
  llvm::ArrayRef<int64_t> moved = permute.getAxes();
  for (int64_t axis = 0; !moved.empty() && moved.front() == axis; ++axis)
    moved = moved.drop_front();
  int64_t count = std::ssize(moved), leading = std::ssize(to) - count;
  if (leading < 0 ||
      !std::equal(to.end() - count, to.end(), middle.end() - count))
    return {};
  std::copy(from.end() - count, from.end(), to.end() - count);
  auto axes = llvm::to_vector(llvm::seq(leading));
  for (int64_t axis : moved)
    axes.push_back(axis + std::ssize(to) - std::ssize(from));
  Builder builder(op);
  return builder.permute(builder.reshape(inner.getInput(), to), axes);
}

mlir::Value simplify(ReshapeOp op) {
  if (auto inner = op.getInput().getDefiningOp<ReshapeOp>())
    return Builder(op).reshape(inner.getInput(), shapeOf(op));
  if (op.getInput().getType() == op.getType())
    return op.getInput();
  auto permute = op.getInput().getDefiningOp<PermuteOp>();
  return permute ? joinAcross(op, permute) : mlir::Value();
}

mlir::Value simplify(PermuteOp op) {
  if (auto inner = op.getInput().getDefiningOp<PermuteOp>()) {
    auto axes = llvm::map_to_vector(
        op.getAxes(), [&](int64_t axis) { return inner.getAxes()[axis]; });
    return Builder(op).permute(inner.getInput(), axes);
  }
  return llvm::is_sorted(op.getAxes()) ? op.getInput() : mlir::Value();
}

mlir::Value simplify(ExpandOp op) {
  return op.getInput().getType() == op.getType() ? op.getInput()
                                                 : mlir::Value();
}

mlir::Value mergeSlices(SliceOp inner, SliceOp outer) {
  Shape starts = inner.getStarts(), outerStarts = outer.getStarts();
  std::vector<int64_t> steps = inner.getSteps().vec();
  for (auto [axis, step] : llvm::enumerate(outer.getSteps())) {
    starts[axis] = starts[axis] + outerStarts[axis] * steps[axis];
    if (llvm::MulOverflow(steps[axis], step, steps[axis]))
      return {};
  }
  return Builder(outer).makeAs<SliceOp>(typeOf(outer.getResult()),
                                        inner.getInput(), starts, steps);
}

mlir::Value simplify(SliceOp op) {
  mlir::Value input = op.getInput();
  if (auto inner = input.getDefiningOp<SliceOp>())
    return mergeSlices(inner, op);
  if (!llvm::all_of(op.getSteps(), [](int64_t step) { return step == 1; }))
    return {};
  Shape starts = op.getStarts(), corner(starts.size(), 0);
  if (starts == corner && input.getType() == op.getType())
    return input;
  if (auto cat = input.getDefiningOp<CatOp>()) {
    // The cap keeps many slices of one wide cat linear.
    for (mlir::Value part : cat.getParts().take_front(256)) {
      if (starts == corner && part.getType() == op.getType())
        return part;
      Dim &start = corner[cat.getAxis()];
      start = start + shapeOf(part)[cat.getAxis()];
    }
  }
  return {};
}

mlir::Value simplify(CatOp op) {
  auto parts = llvm::filter_to_vector(op.getParts(), [&](mlir::Value part) {
    return shapeOf(part)[op.getAxis()] != 0;
  });
  if (parts.size() <= 1)
    return parts.empty() ? op.getParts().front() : parts.front();
  if (parts.size() == op.getParts().size())
    return {};
  return Builder(op).make<CatOp>(parts, op.getAxis());
}

mlir::Value simplify(PadOp op) {
  Shape none(rankOf(op), 0);
  return op.getBefore() == none && op.getAfter() == none ? op.getInput()
                                                         : mlir::Value();
}

mlir::Value simplify(ConvOp op) {
  auto pad = op.getInput().getDefiningOp<PadOp>();
  if (!pad || pad.getMode() != PadMode::Constant ||
      pad.getValue().to(dtypeOf(pad)).bits() != 0)
    return {};
  Window window = op.getWindow();
  Shape before = pad.getBefore(), after = pad.getAfter();
  size_t firstSpatial = op.getChannelsLast() ? 1 : 2;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    Dim low = std::exchange(before[firstSpatial + axis], 0);
    Dim high = std::exchange(after[firstSpatial + axis], 0);
    if (!low.isNonNegative() || !high.isNonNegative())
      return {};
    window.padBefore[axis] = window.padBefore[axis] + low;
    window.padAfter[axis] = window.padAfter[axis] + high;
  }
  if (Shape none(before.size(), 0); before != none || after != none)
    return {};
  auto conv = llvm::cast<ConvOp>(mlir::OpBuilder(op).clone(*op));
  conv.getInputMutable().set(pad.getInput());
  conv.setWindowAttr(WindowAttr::get(op.getContext(), window));
  return Builder::infer(conv)->getResult(0);
}

mlir::Value applyRules(mlir::Operation *op) {
  if (op->hasTrait<trait::View>() && op->getNumOperands() == 1)
    if (std::optional<Scalar> uniform = uniformValue(op->getOperand(0)))
      return Builder(op).full(typeOf(op->getResult(0)), *uniform);
  return llvm::TypeSwitch<mlir::Operation *, mlir::Value>(op)
      .Case<ElementwiseOp, ReshapeOp, PermuteOp, ExpandOp, SliceOp, CatOp,
            PadOp, ConvOp>([](auto typed) { return simplify(typed); })
      .Default(mlir::Value());
}

/// Simplifies `op`, and then the ops that its replacement is made of.
void simplifyFully(mlir::Operation *op) {
  if (op->use_empty())
    return;
  Attempt attempt(op);
  mlir::Value replacement = applyRules(op);
  llvm::SmallVector<mlir::Operation *> made = attempt.newOps();
  if (attempt.finish(replacement))
    llvm::for_each(made, simplifyFully);
}

/// Turns cat(a, b, c) into cat(cat(a, b), c) where cat(a, b) exists, so that a
/// densely connected net appends to one buffer.
void reuseEarlierCats(mlir::func::FuncOp function) {
  // A trie of the lists of parts, with one root for each axis.
  struct Prefix {
    mlir::Value cat;
    llvm::DenseMap<mlir::Value, Prefix *> longer;
  };
  std::deque<Prefix> prefixes(maxRank);
  for (CatOp op : llvm::to_vector(function.getOps<CatOp>())) {
    if (op->use_empty())
      continue;
    Prefix *prefix = &prefixes[op.getAxis()];
    mlir::Value longest;
    size_t covered = 0;
    for (auto [index, part] : llvm::enumerate(op.getParts())) {
      if (prefix->cat) {
        longest = prefix->cat;
        covered = index;
      }
      Prefix *&next = prefix->longer[part];
      prefix = next = next ? next : &prefixes.emplace_back();
    }
    prefix->cat = op;
    if (!longest)
      continue;
    llvm::SmallVector<mlir::Value> parts = {longest};
    llvm::append_range(parts, op.getParts().drop_front(covered));
    Attempt attempt(op);
    mlir::Value shorter = Builder(op).make<CatOp>(parts, op.getAxis());
    if (attempt.finish(shorter))
      prefix->cat = shorter;
  }
}

struct Simplify : impl::SimplifyBase<Simplify> {
  void run(mlir::func::FuncOp function) override {
    // Operands are already as simple as they get, so one sweep is enough.
    for (mlir::Operation &op : llvm::make_early_inc_range(function.front()))
      simplifyFully(&op);
    reuseEarlierCats(function);
  }
};

} // namespace
} // namespace rlx
