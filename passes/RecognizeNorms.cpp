#include "passes/Passes.h"
#include "passes/Recognition.h"

namespace rlx {

#define GEN_PASS_DEF_RECOGNIZENORMS
#include "passes/Passes.h.inc"

namespace {

/// Matches `op`, which is `x / sqrt(radicand)`.
mlir::Value asNorm(mlir::Operation *op, mlir::Value x, mlir::Value radicand) {
  mlir::Value variance = inputOf<AddScalarOp>(radicand);
  if (!inputOf<ReduceOp>(variance))
    return {};
  llvm::ArrayRef<int64_t> axes = variance.getDefiningOp<ReduceOp>().getAxes();
  mlir::Value square = inputOf(variance, ReduceKind::Mean, axes);
  if (inputOf<MulOp>(square) != x ||
      square.getDefiningOp()->getOperand(1) != x || !isSelfContained(op, x))
    return {};
  auto epsilon = radicand.getDefiningOp<AddScalarOp>()
                     .getRhs()
                     .to(dtypeOf(x))
                     .as<double>();
  // A layer norm is the RMS norm of what is left without the mean.
  mlir::Value whole = uncentered(x, ReduceKind::Mean, axes);
  bool centers = whole && isSelfContained(op, whole);
  auto norm = [&](Value rows, int64_t axis) {
    return (centers ? layerNorm : rmsNorm)(rows, axis, epsilon);
  };
  Before b(op);
  return unwrap(alongAxes(b(centers ? whole : x), axes, norm));
}

mlir::Value recognize(mlir::Operation *op) {
  for (auto [x, divisor] : asQuotients(op))
    for (mlir::Value radicand :
         {inputOf<SqrtOp>(divisor), inputOf<PowScalarOp>(divisor, 0.5)})
      if (mlir::Value norm = asNorm(op, x, radicand))
        return norm;
  if (mlir::isa<MulOp>(op))
    for (unsigned side : {0, 1})
      if (mlir::Value norm =
              asNorm(op, op->getOperand(side),
                     inputOf<PowScalarOp>(op->getOperand(1 - side), -0.5)))
        return norm;
  return {};
}

struct RecognizeNorms : impl::RecognizeNormsBase<RecognizeNorms> {
  void run(mlir::func::FuncOp function) override {
    replaceRecognized(function, recognize);
  }
};

} // namespace
} // namespace rlx
