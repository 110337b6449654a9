// A window's maximum or mean can be taken one axis at a time. That is less work
// for a large window. It also frees the other axes of the image to fill the
// lanes, where there are too few channels for that.

#include "builder/Before.h"
#include "builder/compose/Sizes.h"
#include "passes/Rewriting.h"
#include "passes/target/Passes.h"

namespace rlx {

#define GEN_PASS_DEF_SPLITPOOLS
#include "passes/target/Passes.h.inc"

namespace {

/// Storing a result and loading it again costs about as much as so many taps.
constexpr double tapsPerPass = 8;

/// The window on `axis` alone, at `position` among `rank` axes.
Window onOneAxis(const Window &window, size_t axis, size_t position,
                 size_t rank) {
  auto alone = [&]<typename T>(const std::vector<T> &all, int64_t neutral) {
    std::vector<T> entries(rank, neutral);
    entries[position] = all[axis];
    return entries;
  };
  return {alone(window.kernel, 1), alone(window.strides, 1),
          alone(window.dilations, 1), alone(window.padBefore, 0),
          alone(window.padAfter, 0)};
}

bool changesNothing(const Window &window, size_t axis) {
  return window.kernel[axis] == 1 && window.strides[axis] == 1 &&
         window.padBefore[axis] == 0 && window.padAfter[axis] == 0;
}

/// Slides along one axis, with all those after it in the place of channels.
Value slideAlong(Before &b, PoolOp pool, Value x, int64_t axis,
                 const Window &window) {
  Shape before = subShape(x.shape(), 0, axis);
  Shape after = subShape(x.shape(), axis + 1, x.rank());
  Value y = b.make<PoolOp>(
      reshape(x, {product(before), x.dim(axis), product(after)}),
      pool.getKind(), window, pool.getCeilMode(), pool.getCountIncludePad(),
      /*channels_last=*/true);
  return reshape(y, join({before, {y.dim(1)}, after}));
}

void split(PoolOp pool, const Target &target) {
  Window window = pool.getWindow();
  size_t rank = window.rank();
  Shape shape = shapeOf(pool.getInput());
  auto axes = llvm::filter_to_vector(llvm::seq(rank), [&](size_t axis) {
    return !changesNothing(window, axis);
  });
  // A narrow mean would be rounded once more.
  if (pool.getChannelsLast() || rank < 2 || axes.empty() ||
      (pool.getKind() == PoolKind::Mean && bitWidth(dtypeOf(pool)) < 32))
    return;
  bool hasFewChannels =
      (target.lanes(dtypeOf(pool)) / 4 - shape[1]).isNonNegative();
  // The first pass gives its results for each position on the other axes.
  double strides = llvm::product_of(llvm::drop_begin(window.strides), 1.0);
  double inPasses = (double(window.kernel[0]) + tapsPerPass) * strides +
                    llvm::sum_of(llvm::drop_begin(window.kernel), 0.0);
  if (!hasFewChannels &&
      (axes.size() < 2 || llvm::product_of(window.kernel, 1.0) <= inPasses))
    return;

  Before b(pool);
  Value x = b(pool.getInput());
  for (size_t axis : axes) {
    Window alone = onOneAxis(window, axis, 0, 1);
    if (!hasFewChannels)
      x = b.make<PoolOp>(x, pool.getKind(), onOneAxis(window, axis, axis, rank),
                         pool.getCeilMode(), pool.getCountIncludePad(),
                         /*channels_last=*/false);
    else if (axis + 1 < rank)
      x = slideAlong(b, pool, x, int64_t(axis) + 2, alone);
    else
      x = moveAxis(
          slideAlong(b, pool, moveAxis(x, -1, -2), x.rank() - 2, alone), -1,
          -2);
  }
  replaceAndErase(pool, unwrap(x));
}

struct SplitPools : ForTarget<impl::SplitPoolsBase<SplitPools>> {
  using ForTarget::ForTarget;

  void run(mlir::func::FuncOp function) override {
    for (PoolOp pool : llvm::to_vector(function.getOps<PoolOp>()))
      split(pool, target());
  }
};

} // namespace
} // namespace rlx
