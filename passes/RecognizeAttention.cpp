#include "builder/Attention.h"
#include "builder/Constants.h"
#include "builder/compose/Sizes.h"
#include "passes/Passes.h"
#include "passes/Quantized.h"
#include "passes/Recognition.h"
#include "passes/Rewriting.h"

#include <cmath>

namespace rlx {

#define GEN_PASS_DEF_RECOGNIZEATTENTION
#include "passes/Passes.h.inc"

namespace {

/// Keeps the pass linear on long chains.
constexpr int maxSteps = 8;

/// Whether `value` is an expand that only reconciles symbolic sizes.
bool reconciles(mlir::Value value) {
  mlir::Value input = inputOf<ExpandOp>(value);
  return input &&
         llvm::none_of(llvm::zip(shapeOf(input), shapeOf(value)),
                       [](auto sizes) { return std::apply(stretches, sizes); });
}

mlir::Value skipReconciling(mlir::Value value) {
  return value.hasOneUse() && reconciles(value) ? inputOf<ExpandOp>(value)
                                                : value;
}

/// The `p` of `is_nan(p) ? 0 : p`, if nothing else uses it.
mlir::Value skipNanGuard(mlir::Value value) {
  auto guard = value.getDefiningOp<MaskWhereOp>();
  if (!guard || !value.hasOneUse() || !guard.getMask().hasOneUse() ||
      inputOf<IsNanOp>(guard.getMask()) != guard.getTensor() ||
      !guard.getTensor().hasNUses(2) ||
      uniformValue(guard.getValue()) != Scalar(0.0))
    return {};
  return guard.getTensor();
}

/// The literal factors of the scores, wherever they stand.
struct Scale {
  /// Follows `value` up for as long as it has one use and is a literal factor,
  /// which is noted, or one that `passes`. Returns where that ends.
  mlir::Value collect(mlir::Value value, bool (*passes)(mlir::Value)) {
    for (int step = 0; step < maxSteps && value.hasOneUse(); ++step) {
      std::optional<double> factor = scaleOf(value);
      if (factor && std::isnormal(float(total * *factor))) {
        total *= *factor;
        ops.push_back(value.getDefiningOp());
      } else if (!passes(value)) {
        break;
      }
      value = value.getDefiningOp()->getOperand(0);
    }
    return value;
  }

  double total = 1;
  llvm::SmallVector<mlir::Operation *> ops;
};

bool isView(mlir::Value value) {
  mlir::Operation *op = value.getDefiningOp();
  return op && op->hasTrait<trait::View>() && op->getNumOperands() == 1;
}

struct Scores {
  MatmulOp product;
  mlir::Value bias;
  Scale scale;
};

/// Matches `scaled`, which must be a matmul times some literals.
std::optional<Scores> matchScores(mlir::Value scaled, mlir::Value bias) {
  Scale scale;
  auto product = scale.collect(scaled, reconciles).getDefiningOp<MatmulOp>();
  if (!product || !product->hasOneUse())
    return std::nullopt;
  for (mlir::Value operand : product->getOperands())
    scale.collect(operand, isView);
  return Scores{product, bias, scale};
}

std::optional<Scores> matchMaskedScores(mlir::Value logits) {
  auto sum = logits.getDefiningOp<AddOp>();
  if (!sum)
    return matchScores(logits, {});
  // In half precision, adding a mask rounds the scores away or overflows. The
  // op works wider, and would weigh a fully masked row differently.
  if (!sum->hasOneUse() || bitWidth(dtypeOf(sum)) < 32)
    return std::nullopt;
  for (unsigned side : {0, 1})
    if (shapeOf(sum->getOperand(side)) == shapeOf(sum))
      if (auto scores =
              matchScores(sum->getOperand(side), sum->getOperand(1 - side)))
        return scores;
  return std::nullopt;
}

/// Respells the sizes of `x` as `shape` does, except for constant 1s and the
/// axis `kept`, which counts from the end.
Value reconcile(Value x, Shape shape, int64_t kept = 0) {
  for (auto [axis, size] : llvm::enumerate(x.shape()))
    if (size == 1 || int64_t(axis) == std::ssize(shape) + kept)
      shape[axis] = size;
  return expand(x, shape);
}

mlir::Value recognize(mlir::Operation *op) {
  auto mix = mlir::dyn_cast<MatmulOp>(op);
  if (!mix)
    return {};
  mlir::Value weights = skipReconciling(mix.getLhs());
  mlir::Value guarded = skipNanGuard(weights);
  auto softmax = (guarded ? guarded : weights).getDefiningOp<SoftmaxOp>();
  Shape shape = shapeOf(mix.getLhs());
  if (!softmax || !weights.hasOneUse() ||
      shapeOf(softmax).back() != shape.back() ||
      softmax.getAxis() != rankOf(softmax) - 1)
    return {};
  std::optional<Scores> scores = matchMaskedScores(softmax.getInput());
  if (!scores || IntegerProduct::of(scores->product))
    return {};

  for (mlir::Operation *factor : scores->scale.ops)
    replaceAndErase(factor, factor->getOperand(0));
  Before b(op);
  Value query = reconcile(b(scores->product.getLhs()), shape, -1);
  Value key =
      moveAxis(reconcile(b(scores->product.getRhs()), shape, -2), -1, -2);
  Value bias = scores->bias ? reconcile(b(scores->bias), shape) : Value();
  return unwrap(attention(query, key, b(mix.getRhs()), bias,
                          scores->scale.total, bool(guarded)));
}

struct RecognizeAttention : impl::RecognizeAttentionBase<RecognizeAttention> {
  void run(mlir::func::FuncOp function) override {
    replaceRecognized(function, recognize);
  }
};

} // namespace
} // namespace rlx
