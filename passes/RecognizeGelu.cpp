#include "passes/Passes.h"
#include "passes/Recognition.h"

#include <cmath>
#include <numbers>

namespace rlx {

#define GEN_PASS_DEF_RECOGNIZEGELU
#include "passes/Passes.h.inc"

namespace {

/// A product in any order and grouping. Only values with one use are opened.
struct Product {
  explicit Product(mlir::Value value) { multiply(value, 0); }

  void multiply(mlir::Value value, int depth) {
    // Deep enough for three factors, and it keeps long chains linear.
    constexpr int maxDepth = 2;
    std::optional<double> scale = scaleOf(value);
    if ((!scale && !inputOf<MulOp>(value)) || depth == maxDepth ||
        (depth > 0 && !value.hasOneUse()))
      return factors.push_back(value);
    coefficient *= scale.value_or(1);
    for (mlir::Value operand : value.getDefiningOp()->getOperands())
      multiply(operand, depth + 1);
  }

  double coefficient = 1;
  llvm::SmallVector<mlir::Value, 4> factors;
};

/// Whether `value` is `x / sqrt(2)`, to the precision of its type.
bool isOverRootTwo(mlir::Value value, mlir::Value x) {
  std::optional<double> scale = scaleOf(value);
  auto type = mlir::cast<mlir::FloatType>(toMlir(x.getContext(), dtypeOf(x)));
  return scale && value.getDefiningOp()->getOperand(0) == x &&
         std::abs(*scale * std::numbers::sqrt2 - 1) <
             std::ldexp(4, -int(type.getFPMantissaWidth()));
}

Value doubled(Before &b, mlir::Value value) {
  if (auto product = value.getDefiningOp<MulScalarOp>();
      product && value.hasOneUse() && std::abs(*scaleOf(value)) <= 1)
    return b(product.getLhs()) * (2 * *scaleOf(value));
  return b(value) * 2;
}

/// Matches `op`, which is `x * gate / 2`.
mlir::Value asGelu(mlir::Operation *op, mlir::Value x, mlir::Value gate) {
  mlir::Value curve = inputOf<AddScalarOp>(gate, 1);
  if (!curve || !gate.hasOneUse() || !curve.hasOneUse())
    return {};
  Before b(op);
  if (mlir::Value u = inputOf<ErfOp>(curve);
      u && isOverRootTwo(u, x) && u.hasOneUse())
    return unwrap(apply(Function::Gelu, b(x)));
  // (1 + tanh(u)) / 2 is sigmoid(2 * u), however the polynomial is spelled.
  if (mlir::Value u = inputOf<TanhOp>(curve))
    return unwrap(b(x) * apply(Function::Sigmoid, doubled(b, u)));
  return {};
}

mlir::Value recognize(mlir::Operation *op) {
  auto [coefficient, factors] = Product(op->getResult(0));
  if (coefficient != 0.5 || factors.size() != 2)
    return {};
  mlir::Value gelu = asGelu(op, factors[0], factors[1]);
  return gelu ? gelu : asGelu(op, factors[1], factors[0]);
}

struct RecognizeGelu : impl::RecognizeGeluBase<RecognizeGelu> {
  void run(mlir::func::FuncOp function) override {
    replaceRecognized(function, recognize);
  }
};

} // namespace
} // namespace rlx
