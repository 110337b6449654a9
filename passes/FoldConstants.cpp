#include "builder/Constants.h"
#include "dialect/Builder.h"
#include "dialect/evaluator/Evaluator.h"
#include "passes/Passes.h"
#include "passes/Quantized.h"
#include "passes/Rewriting.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cstring>

namespace rlx {

#define GEN_PASS_DEF_FOLDCONSTANTS
#include "passes/Passes.h.inc"

namespace {

// Counts are doubles, so that their products cannot overflow.

/// Any op may make a constant of this many elements.
constexpr double freeElements = 1 << 18;
/// An op that joins stored constants may make one of this many.
constexpr double joinedElements = 1 << 26;
/// Beyond this many elements, a reshape or permute is left to its reader.
constexpr double rearrangedElements = 1 << 12;
/// The most multiply-adds to spend on one op.
constexpr double maxWork = 1 << 26;

double countOf(mlir::Value value) {
  auto type = llvm::cast<mlir::ShapedType>(value.getType());
  return static_cast<double>(type.getNumElements());
}

/// The steps that one element of the result takes, for the ops whose work can
/// outgrow their operands and result.
double workPerElement(mlir::Operation *op) {
  auto size = [](mlir::Value value, int64_t fromEnd) {
    return static_cast<double>(shapeOf(value).end()[-fromEnd].value());
  };
  auto taps = [](const Window &window) {
    return llvm::product_of(window.kernel, 1.0);
  };
  return llvm::TypeSwitch<mlir::Operation *, double>(op)
      .Case<MatmulOp, PackedMatmulOp>(
          [&](auto matmul) { return size(matmul.getLhs(), 1); })
      .Case<AttentionOp, SpanAttentionOp>([&](auto attention) {
        return size(attention.getKey(), 2) * (size(attention.getKey(), 1) + 1);
      })
      .Case([&](ConvOp conv) {
        mlir::Value weights = conv.getWeights();
        return taps(conv.getWindow()) *
               std::max(1.0, size(weights, rankOf(weights) - 1));
      })
      .Case<PoolOp, DepthwiseConvOp>(
          [&](auto windowed) { return taps(windowed.getWindow()); })
      .Case([&](TreesOp trees) { return size(trees.getTrees(), 2); })
      .Default(0.0);
}

/// Whether the tensors that folding `op` makes, and its work, are within caps.
bool isAffordable(mlir::Operation *op) {
  double largestStored = 0, allStored = 0;
  double largest = countOf(op->getResult(0));
  for (mlir::Value operand : op->getOperands()) {
    largest = std::max(largest, countOf(operand));
    if (llvm::isa<ConstantOp>(traceConstant(operand).front())) {
      largestStored = std::max(largestStored, countOf(operand));
      allStored += countOf(operand);
    }
  }
  return largest <= std::max({freeElements, largestStored,
                              std::min(allStored, joinedElements)}) &&
         countOf(op->getResult(0)) * workPerElement(op) <= maxWork;
}

bool shouldFold(mlir::Operation *op) {
  if (!llvm::isa<ShapeRuleOp>(op) || op->use_empty() ||
      op->getNumOperands() == 0 ||
      !llvm::all_of(op->getOperands(),
                    [](mlir::Value operand) { return isConstant(operand); }) ||
      mentionsSymbols(op))
    return false;
  // Weight packing reads through these for free.
  mlir::Value result = op->getResult(0);
  if (isConstant(result) && countOf(result) > rearrangedElements)
    return false;
  return isAffordable(op) && !widensQuantizedWeights(op);
}

/// An rlx.full if all elements have the same bits, or else an rlx.constant.
mlir::Value materialize(Builder builder, const Tensor &tensor) {
  if (tensor.size() == 0)
    return builder.full(tensor.type(), 0);
  const auto *bytes = static_cast<const char *>(tensor.data());
  size_t step = byteSize(tensor.dtype());
  if (std::memcmp(bytes, bytes + step, tensor.byteSize() - step) == 0)
    return builder.full(tensor.type(), tensor.get(0));
  return builder.constant(tensor);
}

struct FoldConstants : impl::FoldConstantsBase<FoldConstants> {
  void run(mlir::func::FuncOp function) override {
    recognizeQuantization(function);
    WeightSweeper sweeper(function);
    for (mlir::Operation &op : llvm::make_early_inc_range(function.front())) {
      if (!shouldFold(&op))
        continue;
      auto operands = llvm::map_to_vector(op.getOperands(), evaluateConstant);
      Tensor result = evaluate(&op, operands).front();
      replaceAndErase(&op, materialize(Builder(&op), result));
      for (const Tensor &operand : operands)
        sweeper.noteReplaced(operand.byteSize());
    }
    sweeper.sweep();
  }
};

} // namespace
} // namespace rlx
