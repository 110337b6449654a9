#include "dialect/Builder.h"
#include "dialect/ShapeRules.h"
#include "passes/target/ConvMethods.h"
#include "passes/target/Passes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace rlx {

#define GEN_PASS_DEF_IM2COL
#include "passes/target/Passes.h.inc"

namespace {

/// Moves the window's padding into an op of its own, above a permute if there
/// is one, so that the copy keeps the order of the elements.
mlir::Value padExplicitly(Builder &b, mlir::Value input, Window &window) {
  Shape none(window.rank(), 0);
  if (window.padBefore == none && window.padAfter == none)
    return input;
  auto perAxis = [&](Shape &padding) {
    Shape all = std::exchange(padding, none);
    all.insert(all.begin(), 0);
    all.emplace_back(0);
    return all;
  };
  Shape before = perAxis(window.padBefore), after = perAxis(window.padAfter);
  auto permute = input.getDefiningOp<PermuteOp>();
  if (!permute)
    return b.make<PadOp>(input, before, after, PadMode::Constant, Scalar(0));
  auto back = mlir::invertPermutationVector(permute.getAxes());
  return b.permute(b.make<PadOp>(permute.getInput(), permuted(before, back),
                                 permuted(after, back), PadMode::Constant,
                                 Scalar(0)),
                   permute.getAxes());
}

mlir::Value asMatmul(ConvOp conv, const Target &target) {
  Builder b(conv);
  Window window = conv.getWindow();
  Shape weights = shapeOf(conv.getWeights());
  int64_t groups = conv.getGroups();
  Dim outputs = weights[0] / groups, channels = weights[1];
  Dim taps = product(std::span(weights).subspan(2));

  mlir::Value input = conv.getInput();
  if (channels.isConstant() &&
      channels.value() < target.thresholds.channelsPerTap)
    input = padExplicitly(b, input, window);
  // The bytes of a word must lie together, if only along a row.
  bool byRows = dtypeOf(input) == DType::U8 && groups == 1 &&
                channels % target.wordBytes != 0 &&
                window.kernel.back() % target.wordBytes == 0;
  if (byRows) {
    auto axes = llvm::to_vector(llvm::seq(rankOf(input)));
    std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
    input = b.permute(input, axes);
  }
  mlir::Value patches = b.make<Im2colOp>(input, window, !byRows);
  Dim rows = shapeOf(patches)[0];

  mlir::Value filters =
      b.reshape(conv.getWeights(), {groups, outputs, channels, taps});
  filters = b.permute(filters, {0, byRows ? 2 : 3, byRows ? 3 : 2, 1});
  mlir::Value result;
  if (groups == 1) {
    result = b.make<MatmulOp>(patches,
                              b.reshape(filters, {taps * channels, outputs}));
  } else {
    patches = b.permute(b.reshape(patches, {rows, taps, groups, channels}),
                        {2, 0, 1, 3});
    result = b.make<MatmulOp>(
        b.reshape(patches, {groups, rows, taps * channels}),
        b.reshape(filters, {groups, taps * channels, outputs}));
    result = b.permute(result, {1, 0, 2});
  }
  return b.reshape(result, shapeOf(conv));
}

struct Im2col : ForTarget<impl::Im2colBase<Im2col>> {
  using ForTarget::ForTarget;

  void run(mlir::func::FuncOp function) override {
    for (ConvOp conv : llvm::to_vector(function.getOps<ConvOp>())) {
      if (!conv.getChannelsLast() || hasSmallGroups(conv, target()))
        continue;
      auto permute = conv.getInput().getDefiningOp<PermuteOp>();
      conv.replaceAllUsesWith(asMatmul(conv, target()));
      conv.erase();
      if (permute && permute->use_empty())
        permute.erase();
    }
  }
};

} // namespace
} // namespace rlx
