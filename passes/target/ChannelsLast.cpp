#include "builder/Before.h"
#include "dialect/ShapeRules.h"
#include "passes/target/ConvMethods.h"
#include "passes/target/GroupNorm.h"
#include "passes/target/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace rlx {

#define GEN_PASS_DEF_CHANNELSLAST
#include "passes/target/Passes.h.inc"

namespace {

using Axes = llvm::SmallVector<int64_t>;

bool isPointwise(mlir::Operation *op) {
  return op->hasTrait<trait::Pointwise>();
}

/// `value` permuted, as at most one permute.
mlir::Value compose(Builder &b, mlir::Value value,
                    llvm::ArrayRef<int64_t> axes) {
  if (auto inner = value.getDefiningOp<PermuteOp>())
    return b.permute(inner.getInput(), permuted(inner.getAxes(), axes));
  return b.permute(value, axes);
}

void setOperand(mlir::OpOperand &operand, mlir::Value value) {
  auto old = operand.get().getDefiningOp<PermuteOp>();
  operand.set(value);
  if (old && old->use_empty())
    old.erase();
}

/// Makes `op` work on its first `count` operands permuted by `axes`, and
/// permutes its result back for its users.
void transpose(mlir::Operation *op, unsigned count,
               llvm::ArrayRef<int64_t> axes) {
  Builder b(op);
  for (mlir::OpOperand &operand : op->getOpOperands().take_front(count))
    setOperand(operand, compose(b, operand.get(), axes));
  mlir::Value result = op->getResult(0);
  TensorType type = typeOf(result);
  result.setType(
      toMlir(op->getContext(), {type.dtype, permuted(type.shape, axes)}));
  b.builder.setInsertionPointAfter(op);
  mlir::Value back = b.make<PermuteOp>(
      result, llvm::ArrayRef(mlir::invertPermutationVector(axes)));
  result.replaceAllUsesExcept(back, back.getDefiningOp());
}

template <typename WindowOp>
void moveChannelsLast(WindowOp op, const Target &target) {
  if (op.getChannelsLast() || staysPlanar(op, target))
    return;
  Axes axes = llvm::to_vector(llvm::seq(rankOf(op.getInput())));
  std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  op.setChannelsLast(true);
  transpose(op, 1, axes);
}

/// Whether `value` is a matmul's result after a few elementwise ops, all of
/// which one kernel computes along the last axis.
bool comesFromMatmul(mlir::Value value, int steps = 3) {
  mlir::Operation *op = value.getDefiningOp();
  if (!op || !isPointwise(op))
    return mlir::isa_and_present<MatmulOp>(op);
  return steps > 0 && llvm::any_of(op->getOperands(), [&](mlir::Value operand) {
           return shapeOf(operand) == shapeOf(value) &&
                  comesFromMatmul(operand, steps - 1);
         });
}

/// Whether `op` works best with its last axis where it is.
bool needsItsLastAxis(mlir::Operation *op) {
  if (mlir::isa<SoftmaxOp, LayerNormOp, RmsNormOp>(op))
    return op->getAttrOfType<mlir::IntegerAttr>("axis").getInt() ==
           rankOf(op->getResult(0)) - 1;
  return comesFromMatmul(op->getResult(0));
}

/// The permute to move below `op`, if any. An elementwise op follows any
/// operand of full size; another op its first operand, or most of them.
PermuteOp permuteToSink(mlir::Operation *op) {
  bool elementwise = isPointwise(op);
  size_t count = 0;
  for (auto [index, operand] : llvm::enumerate(op->getOperands())) {
    auto permute = operand.getDefiningOp<PermuteOp>();
    if (!permute || permute.getInput().getDefiningOp<ConstantOp>() ||
        (needsItsLastAxis(op) &&
         permute.getAxes().back() != rankOf(permute) - 1))
      continue;
    if (elementwise ? shapeOf(operand) == shapeOf(op->getResult(0))
                    : index == 0 || ++count * 2 > op->getNumOperands())
      return permute;
  }
  return nullptr;
}

/// Axes of a reshape's input and of its result that hold the same elements.
struct AxisGroup {
  Axes from, to;
};

/// The smallest such groups, without the axes of size 1. Empty if unknown.
std::vector<AxisGroup> groupAxes(const Shape &from, const Shape &to) {
  if (llvm::is_contained(from, 0) || llvm::is_contained(to, 0))
    return {};
  std::vector<AxisGroup> groups;
  size_t nextFrom = 0, nextTo = 0;
  Dim left = 1, right = 1;
  auto take = [](const Shape &shape, size_t &next, Dim &size, Axes &axes) {
    while (next < shape.size() && shape[next] == 1)
      ++next;
    if (next == shape.size())
      return false;
    size = size * shape[next];
    axes.push_back(static_cast<int64_t>(next++));
    return true;
  };
  for (AxisGroup group; take(from, nextFrom, left, group.from); group = {}) {
    while (left != right)
      if (!(left % right == 0 ? take(to, nextTo, right, group.to)
                              : take(from, nextFrom, left, group.from)))
        return {};
    groups.push_back(group);
    left = right = 1;
  }
  AxisGroup rest;
  return take(to, nextTo, right, rest.to) ? std::vector<AxisGroup>() : groups;
}

/// Reshapes with the groups of axes in the order that they have in memory, so
/// that a channel shuffle, say, stays channels-last.
void sinkBelowReshape(ReshapeOp reshape, PermuteOp permute) {
  Shape from = shapeOf(permute), to = shapeOf(reshape);
  std::vector<AxisGroup> groups = groupAxes(from, to);
  auto byMemoryOrder = [&](const AxisGroup &a, const AxisGroup &b) {
    return *llvm::max_element(permuted(permute.getAxes(), a.from)) <
           *llvm::max_element(permuted(permute.getAxes(), b.from));
  };
  if (llvm::is_sorted(groups, byMemoryOrder))
    return;
  llvm::sort(groups, byMemoryOrder);
  auto order = [&](const Shape &shape, Axes AxisGroup::*side) {
    Axes axes;
    for (auto [axis, size] : llvm::enumerate(shape))
      if (size == 1)
        axes.push_back(static_cast<int64_t>(axis));
    for (const AxisGroup &group : groups)
      axes.append(group.*side);
    return axes;
  };
  Builder b(reshape);
  Axes resultOrder = order(to, &AxisGroup::to);
  mlir::Value moved = compose(b, permute, order(from, &AxisGroup::from));
  moved = b.reshape(moved, permuted(to, resultOrder));
  reshape.replaceAllUsesWith(
      b.permute(moved, mlir::invertPermutationVector(resultOrder)));
  setOperand(reshape.getInputMutable(), moved);
  reshape.erase();
}

/// The reshape to `shape` that follows `op`, if all the ops in between have one
/// use, no other operands than single numbers, and `mayPass`.
ReshapeOp reshapeBelow(mlir::Operation *op, const Shape &shape,
                       llvm::function_ref<bool(mlir::Operation *)> mayPass) {
  auto isSingle = [](mlir::Value value) {
    return product(shapeOf(value)) == 1;
  };
  do {
    if (!op->hasOneUse())
      return nullptr;
    op = *op->user_begin();
  } while (llvm::all_of(op->getOperands().drop_front(), isSingle) &&
           mayPass(op));
  auto reshape = mlir::dyn_cast<ReshapeOp>(op);
  return reshape && shapeOf(reshape) == shape ? reshape : nullptr;
}

/// For a reshape whose elements now arrive in the order of `permute`'s input.
void permuteAfter(ReshapeOp reshape, PermuteOp permute) {
  Builder b(reshape);
  b.builder.setInsertionPointAfter(reshape);
  reshape.getResult().setType(mlir::cast<mlir::RankedTensorType>(toMlir(
      reshape->getContext(), {dtypeOf(reshape), shapeOf(permute.getInput())})));
  mlir::Value back = b.make<PermuteOp>(reshape.getResult(), permute.getAxes());
  reshape.getResult().replaceAllUsesExcept(back, back.getDefiningOp());
}

/// A norm over whole images does not care in which order their elements are.
/// Returns false unless `flatten` starts one, which a reshape ends.
bool sinkBelowFlatNorm(ReshapeOp flatten, PermuteOp permute) {
  Shape image = shapeOf(permute);
  if (permute.getAxes().empty() || permute.getAxes()[0] != 0 ||
      shapeOf(flatten).empty() ||
      shapeOf(flatten).back() != product(std::span(image).subspan(1)))
    return false;
  ReshapeOp restore = reshapeBelow(flatten, image, [](mlir::Operation *op) {
    return mlir::isa<LayerNormOp, RmsNormOp>(op) ? needsItsLastAxis(op)
                                                 : isPointwise(op);
  });
  if (!restore)
    return false;
  permuteAfter(restore, permute);
  setOperand(flatten.getInputMutable(), permute.getInput());
  return true;
}

bool movesChannelsFirst(PermuteOp permute) {
  if (rankOf(permute) < 3)
    return false;
  Axes axes = llvm::to_vector(llvm::seq(rankOf(permute)));
  std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  return permute.getAxes() == llvm::ArrayRef(axes);
}

/// An instance or group norm is a layer norm of [image, group, element]. Its
/// rows cut across a channels-last image, so it had better become sums that go
/// along with the pixels. Returns false if `norm` is not one, or a small one.
bool sinkBelowGroupNorm(LayerNormOp norm, const Target &target) {
  int64_t leastChannels = target.thresholds.groupNormChannels;
  int64_t leastElements = target.thresholds.groupNormElements;
  auto flatten = norm.getInput().getDefiningOp<ReshapeOp>();
  auto permute = (flatten ? flatten.getInput() : norm.getInput())
                     .getDefiningOp<PermuteOp>();
  Shape rows = shapeOf(norm);
  if (!permute || !movesChannelsFirst(permute) || rows.size() != 3 ||
      norm.getAxis() != 2 || dtypeOf(norm) != DType::F32)
    return false;
  Shape image = shapeOf(permute);
  if (rows[0] != image[0] || !(image[1] - leastChannels).isNonNegative() ||
      !(rows[1] - 1).isNonNegative() || image[1] % rows[1] != 0 ||
      (leastElements - 1 - rows[2]).isNonNegative())
    return false;
  ReshapeOp restore = reshapeBelow(norm, image, isPointwise);
  if (flatten && !restore)
    return false;

  Before b(norm);
  Value result =
      normalizeGroups(b(permute.getInput()), rows[1], norm.getEpsilon());
  norm.replaceAllUsesWith(
      unwrap(flatten ? b.makeAs<ReshapeOp>(typeOf(norm), result)
                     : rlx::permute(result, permute.getAxes())));
  norm.erase();
  if (flatten) {
    permuteAfter(restore, permute);
    if (flatten->use_empty())
      flatten.erase();
  }
  if (permute->use_empty())
    permute.erase();
  return true;
}

void mergePermutes(PermuteOp outer) {
  Builder b(outer);
  mlir::Value merged = compose(b, outer.getInput(), outer.getAxes());
  outer.replaceAllUsesWith(merged);
  setOperand(outer.getInputMutable(), merged);
  outer.erase();
}

struct ChannelsLast : ForTarget<impl::ChannelsLastBase<ChannelsLast>> {
  using ForTarget::ForTarget;

  void run(mlir::func::FuncOp function) override {
    // New ops go next to the current one, and need no visit themselves.
    for (mlir::Operation &op : llvm::make_early_inc_range(function.front())) {
      if (auto norm = mlir::dyn_cast<LayerNormOp>(op);
          norm && sinkBelowGroupNorm(norm, target()))
        continue;
      auto input = op.getNumOperands()
                       ? op.getOperand(0).getDefiningOp<PermuteOp>()
                       : nullptr;
      if (auto conv = mlir::dyn_cast<ConvOp>(op)) {
        moveChannelsLast(conv, target());
      } else if (auto pool = mlir::dyn_cast<PoolOp>(op)) {
        moveChannelsLast(pool, target());
      } else if (input && mlir::isa<PermuteOp>(op)) {
        mergePermutes(mlir::cast<PermuteOp>(op));
      } else if (input && mlir::isa<ReshapeOp>(op)) {
        if (auto reshape = mlir::cast<ReshapeOp>(op);
            !sinkBelowFlatNorm(reshape, input))
          sinkBelowReshape(reshape, input);
      } else if (auto transposable = mlir::dyn_cast<TransposableOp>(op)) {
        if (PermuteOp permute = permuteToSink(&op)) {
          Axes axes = mlir::invertPermutationVector(permute.getAxes());
          transposable.transposeAttributes(axes);
          transpose(&op, op.getNumOperands(), axes);
        }
      }
    }
  }
};

} // namespace
} // namespace rlx
