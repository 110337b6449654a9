#include "passes/Quantized.h"

#include <numeric>

namespace rlx {
namespace {

/// Keeps the passes linear on long chains.
constexpr size_t maxChain = 8;

/// A sum of more products of two bytes could overflow an i32.
constexpr int64_t maxIntegerSteps = INT32_MAX / (255 * 255);

/// So many of the narrowest weights fill 32 bits, which no two blocks share.
constexpr int64_t leastBlockSize = 32 / 4;

/// The dequantize above the ops that `passes`, which go into `chain` in order.
DequantizeOp
dequantizeAbove(mlir::Value value,
                llvm::SmallVectorImpl<mlir::Operation *> &chain,
                llvm::function_ref<bool(mlir::Operation *)> passes) {
  mlir::Operation *op = value.getDefiningOp();
  for (; op && chain.size() < maxChain && passes(op);
       op = op->getOperand(0).getDefiningOp())
    chain.insert(chain.begin(), op);
  return mlir::dyn_cast_if_present<DequantizeOp>(op);
}

/// The first element of `value`, if that is a constant.
std::optional<double> knownNumber(mlir::Value value) {
  auto constant = StridedConstant::of(value, Through::Spreading);
  return constant ? std::optional(constant->at(0)) : std::nullopt;
}

/// Whether a zero point is an integer in the range of `dtype`.
bool isInRange(double zero, DType dtype) {
  auto count = double(1 << bitWidth(dtype));
  double low = kindOf(dtype) == ScalarKind::Int ? -count / 2 : 0;
  return zero == std::floor(zero) && zero >= low && zero < low + count;
}

bool allOf(const StridedConstant &constant,
           llvm::function_ref<bool(double)> holds) {
  return llvm::all_of(llvm::seq(constant.values.size()),
                      [&](int64_t i) { return holds(constant.at(i)); });
}

/// Whether no window lies in the padding alone. The max of such a window is
/// -inf, which no byte stands for.
bool alwaysMeetsInput(PoolOp pool) {
  Window window = pool.getWindow();
  Shape shape = shapeOf(pool.getInput());
  return llvm::all_of(llvm::seq(window.rank()), [&](size_t axis) {
    Dim before = window.padBefore[axis], after = window.padAfter[axis];
    Dim reach = window.span(axis) - 1;
    const Dim &size = shape[axis + (pool.getChannelsLast() ? 1 : 2)];
    // The taps of a dilated window could straddle a short input.
    bool canStraddle = window.dilations[axis] > 1 && before != 0 &&
                       !(size - window.dilations[axis]).isNonNegative();
    return !canStraddle && (reach - before).isNonNegative() &&
           (reach - after).isNonNegative();
  });
}

bool wantsIntegers(mlir::Value weights, size_t depth) {
  return depth <= maxChain && llvm::any_of(weights.getUses(), [&](auto &use) {
           mlir::Operation *op = use.getOwner();
           if (op->hasTrait<trait::Rearranging>())
             return wantsIntegers(op->getResult(0), depth + 1);
           auto matmul = mlir::dyn_cast<MatmulOp>(op);
           return use.getOperandNumber() == 1 &&
                  (IntegerProduct::of(op) ||
                   (matmul && unpackableWeights(matmul)));
         });
}

} // namespace

std::optional<QuantizedWeights> QuantizedWeights::of(mlir::Value value) {
  llvm::SmallVector<mlir::Operation *> views;
  DequantizeOp op = dequantizeAbove(value, views, [](mlir::Operation *view) {
    return view->hasTrait<trait::Rearranging>();
  });
  if (!op || bitWidth(dtypeOf(op.getInput())) > 8)
    return std::nullopt;
  auto spread = [&](mlir::Value operand) {
    auto constant = StridedConstant::of(operand, Through::Spreading);
    bool follows = constant && constant->view.expand(shapeOf(op)) &&
                   llvm::all_of(views, [&](mlir::Operation *view) {
                     return constant->view.follow(view);
                   });
    return follows ? constant : std::nullopt;
  };
  DType dtype = dtypeOf(op.getInput());
  auto integers = spread(op.getInput()), zeros = spread(op.getZero()),
       scales = spread(op.getScale());
  if (!integers || !zeros || !scales || integers->values.dtype() != dtype)
    return std::nullopt;
  int half = 1 << (bitWidth(dtype) - 1);
  return QuantizedWeights{*integers, *zeros, *scales, half,
                          kindOf(dtype) == ScalarKind::Int ? half : 0};
}

int64_t QuantizedWeights::blockSize(size_t axis) const {
  return std::gcd(zeros.view.repeats(axis), scales.view.repeats(axis));
}

std::optional<QuantizedActivations>
QuantizedActivations::of(mlir::Value value) {
  llvm::SmallVector<mlir::Operation *> moves;
  DequantizeOp op = dequantizeAbove(value, moves, [](mlir::Operation *move) {
    auto pool = mlir::dyn_cast<PoolOp>(move);
    return pool ? pool.getKind() == PoolKind::Max && alwaysMeetsInput(pool)
                : mlir::isa<ReshapeOp, PermuteOp, SliceOp>(move);
  });
  if (!op || bitWidth(dtypeOf(op.getInput())) != 8 ||
      product(shapeOf(op.getScale())) != 1 ||
      product(shapeOf(op.getZero())) != 1)
    return std::nullopt;
  DType dtype = dtypeOf(op.getInput());
  std::optional<double> scale = knownNumber(op.getScale()),
                        zero = knownNumber(op.getZero());
  bool keepsOrder = scale.value_or(0) > 0;
  if (!(zero ? isInRange(*zero, dtype) : dtypeOf(op.getZero()) == dtype) ||
      !std::isfinite(scale.value_or(1)) ||
      (!keepsOrder && llvm::any_of(moves, llvm::IsaPred<PoolOp>)))
    return std::nullopt;
  return QuantizedActivations{op, scale, zero, moves};
}

std::optional<IntegerProduct> IntegerProduct::of(mlir::Operation *op) {
  auto conv = mlir::dyn_cast<ConvOp>(op);
  if (conv ? conv.getChannelsLast() : !mlir::isa<MatmulOp>(op))
    return std::nullopt;
  auto input = QuantizedActivations::of(op->getOperand(0));
  auto weights = input ? QuantizedWeights::of(op->getOperand(1)) : std::nullopt;
  if (!input || !weights)
    return std::nullopt;
  std::vector<int64_t> shape = staticSizes(shapeOf(op->getOperand(1)));
  int64_t steps = 1;
  for (auto [axis, size] : llvm::enumerate(shape)) {
    if (axis == (conv ? 0 : shape.size() - 1))
      continue;
    if (weights->blockSize(axis) != size ||
        (!conv && axis + 2 < shape.size() && size != 1))
      return std::nullopt;
    steps *= size;
  }
  DType dtype = weights->integers.values.dtype();
  bool isUnscaled = input->scale == 1 && weights->scales.isEverywhere(1);
  if (steps > maxIntegerSteps ||
      (dtypeOf(op->getResult(0)) == DType::I32 && !isUnscaled) ||
      !allOf(weights->zeros, [&](double z) { return isInRange(z, dtype); }) ||
      !allOf(weights->scales, [](double s) { return std::isfinite(s); }))
    return std::nullopt;
  return IntegerProduct{*input, *weights, steps};
}

std::optional<QuantizedWeights> unpackableWeights(MatmulOp matmul) {
  Shape shape = shapeOf(matmul.getRhs());
  if (dtypeOf(matmul) != DType::F32 ||
      product(std::span(shape).first(shape.size() - 2)) != 1)
    return std::nullopt;
  auto weights = QuantizedWeights::of(matmul.getRhs());
  return weights && weights->blockSize(shape.size() - 2) % leastBlockSize == 0
             ? weights
             : std::nullopt;
}

bool widensQuantizedWeights(mlir::Operation *op) {
  return mlir::isa<DequantizeOp>(op) && wantsIntegers(op->getResult(0), 0);
}

} // namespace rlx
