// A mask that hides the future, the far past or a batch's padding leaves each
// query one run of keys. Finding those runs takes a look at the mask, which all
// heads and layers share, and attention then does only their work.

#include "builder/Before.h"
#include "builder/compose/Sizes.h"
#include "dialect/Kernels.h"
#include "passes/Rewriting.h"
#include "passes/target/Passes.h"

namespace rlx {

#define GEN_PASS_DEF_SKIPHIDDENKEYS
#include "passes/target/Passes.h.inc"

namespace {

using enum DType;

/// A key whose bias is this far below another's has no weight, unless its score
/// is as large. Exports hide one with the lowest float, or with -inf.
constexpr double hidingGap = 1e30;
/// Fewer keys are not worth the look.
constexpr int64_t leastKeys = 64;

bool isWorthALook(AttentionOp op) {
  if (!op.getBias() || bitWidth(dtypeOf(op.getBias())) < 32)
    return false;
  Shape bias = shapeOf(op.getBias()), result = shapeOf(op);
  auto isShared = [](auto sizes) {
    return std::get<0>(sizes) == 1 && std::get<1>(sizes) != 1;
  };
  return !(leastKeys - 1 - bias.back()).isNonNegative() &&
         llvm::any_of(llvm::zip(llvm::drop_end(bias), result), isShared);
}

Value spansOf(Before &b, Value bias) {
  Value hidden = bias < reduce(bias, ReduceKind::Max, {-1}) - hidingGap;
  Value keys = countUp(b, bias.dim(-1), 0, I32);
  Value first = reduce(where(hidden, INT32_MAX, keys), ReduceKind::Min, {-1});
  Value end = reduce(where(hidden, 0, keys + 1), ReduceKind::Max, {-1});
  return cat({cast(first, I64), cast(end, I64)}, -1);
}

/// The op widens keys and values as it reads them, so a cache of f16 needs no
/// copy in f32.
void readNarrow(mlir::OpOperand &operand) {
  llvm::SmallVector<mlir::Operation *> views;
  mlir::Operation *op = operand.get().getDefiningOp();
  for (; op && isView(op) && op->getNumOperands() == 1;
       op = op->getOperand(0).getDefiningOp())
    views.push_back(op);
  auto widening = mlir::dyn_cast_if_present<CastOp>(op);
  if (!widening || dtypeOf(widening) != F32 ||
      !llvm::is_contained({F16, BF16}, dtypeOf(widening.getInput())))
    return;
  mlir::OpBuilder builder(operand.getOwner());
  mlir::Value narrow = widening.getInput(), wide = operand.get();
  for (mlir::Operation *view : llvm::reverse(views))
    narrow = reapply(builder, view, narrow);
  operand.set(narrow);
  eraseIfUnused(wide.getDefiningOp());
}

struct SkipHiddenKeys : impl::SkipHiddenKeysBase<SkipHiddenKeys> {
  void run(mlir::func::FuncOp function) override {
    llvm::DenseMap<mlir::Value, mlir::Value> spans;
    for (auto op : llvm::make_early_inc_range(function.getOps<AttentionOp>())) {
      if (!isWorthALook(op))
        continue;
      Before b(op);
      mlir::Value &known = spans[op.getBias()];
      if (!known)
        known = unwrap(spansOf(b, b(op.getBias())));
      Value noSinks =
          b.full({dtypeOf(op.getBias()), Shape(rankOf(op), 1)}, -HUGE_VAL);
      replaceAndErase(op, unwrap(b.make<SpanAttentionOp>(
                              op.getQuery(), op.getKey(), op.getValue(),
                              op.getBias(), known, noSinks, op.getScale(),
                              Scalar(0.0), op.getZeroNan())));
    }
    for (auto op : function.getOps<SpanAttentionOp>())
      for (mlir::OpOperand &operand : op->getOpOperands().slice(1, 2))
        readNarrow(operand);
  }
};

} // namespace
} // namespace rlx
