// A mean and a 1x1 conv are both linear, and mix different axes, so they can
// swap places. The conv then has fewer pixels to do.

#include "passes/Passes.h"
#include "passes/Quantized.h"
#include "passes/Recognition.h"
#include "passes/Rewriting.h"

namespace rlx {

#define GEN_PASS_DEF_HOISTPOOLS
#include "passes/Passes.h.inc"

namespace {

bool isPointwise(ConvOp conv) {
  Window window = conv.getWindow();
  Shape none(window.rank(), 0);
  std::vector<int64_t> ones(window.rank(), 1);
  return window.kernel == ones && window.strides == ones &&
         window.padBefore == none && window.padAfter == none;
}

mlir::Value hoist(mlir::Operation *op) {
  auto pool = mlir::dyn_cast<PoolOp>(op);
  auto conv = pool ? pool.getInput().getDefiningOp<ConvOp>() : nullptr;
  if (!conv || pool.getKind() != PoolKind::Mean || !conv->hasOneUse() ||
      !isPointwise(conv) || bitWidth(dtypeOf(conv)) < 32 ||
      IntegerProduct::of(conv) ||
      conv.getChannelsLast() != pool.getChannelsLast() ||
      llvm::product_of(pool.getWindow().strides, 1.0) == 1)
    return {};
  mlir::OpBuilder builder(op);
  return reapply(builder, conv, reapply(builder, pool, conv.getInput()));
}

struct HoistPools : impl::HoistPoolsBase<HoistPools> {
  void run(mlir::func::FuncOp function) override {
    replaceRecognized(function, hoist);
  }
};

} // namespace
} // namespace rlx
