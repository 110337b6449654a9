#include "passes/Passes.h"
#include "passes/Recognition.h"

namespace rlx {

#define GEN_PASS_DEF_RECOGNIZESOFTMAX
#include "passes/Passes.h.inc"

namespace {

mlir::Value recognize(mlir::Operation *op) {
  for (auto [powers, total] : asQuotients(op)) {
    auto sum = total.getDefiningOp<ReduceOp>();
    if (!sum || inputOf(total, ReduceKind::Sum, sum.getAxes()) != powers)
      continue;
    // Without the maximum taken off it overflows, which a softmax does not.
    mlir::Value x =
        uncentered(inputOf<ExpOp>(powers), ReduceKind::Max, sum.getAxes());
    if (!x || !isSelfContained(op, x))
      continue;
    Before b(op);
    return unwrap(alongAxes(b(x), sum.getAxes(), softmax));
  }
  return {};
}

struct RecognizeSoftmax : impl::RecognizeSoftmaxBase<RecognizeSoftmax> {
  void run(mlir::func::FuncOp function) override {
    replaceRecognized(function, recognize);
  }
};

} // namespace
} // namespace rlx
