// A mean and a 1x1 conv are both linear, and mix different axes, so they can
// swap places. The conv then has fewer pixels to do.

#include "passes/ModelPass.h"
#include "passes/Passes.h"
#include "passes/Recognition.h"
#include "passes/Rewriting.h"

namespace rlx {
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
      conv.getChannelsLast() != pool.getChannelsLast() ||
      llvm::product_of(pool.getWindow().strides, 1.0) == 1)
    return {};
  mlir::OpBuilder builder(op);
  return reapply(builder, conv, reapply(builder, pool, conv.getInput()));
}

struct HoistPools : ModelPass<HoistPools> {
  static constexpr auto name = "rlx-hoist-pools";
  static constexpr auto description =
      "Move a strided mean pool above the 1x1 conv that it reads";

  static void run(mlir::func::FuncOp function) {
    replaceRecognized(function, hoist);
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createHoistPools() {
  return std::make_unique<HoistPools>();
}

} // namespace rlx
