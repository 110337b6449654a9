#include "dialect/Builder.h"
#include "passes/StridedConstant.h"
#include "passes/target/Passes.h"

namespace rlx {

#define GEN_PASS_DEF_WINOGRAD
#include "passes/target/Passes.h.inc"

namespace {

// Costs are in multiply-adds of one element at the CPU's peak.

/// Of transforming one element of a tile, either way.
constexpr double transformCost = 10;
/// Of reading one weight from memory, for each lane of a vector.
constexpr double weightCostPerLane = 1.4;
/// The short sums of a transformed conv do not quite reach the peak.
constexpr double shortSumPenalty = 1.15;

/// Networks trade area for channels, so those hint at an unknown size: a ResNet
/// has 64 channels at a side of 56, and 256 at 14.
constexpr double sideTimesChannels = 4096;

bool isCandidate(ConvOp conv) {
  Window window = conv.getWindow();
  std::vector<int64_t> ones{1, 1};
  return conv.getChannelsLast() && conv.getGroups() == 1 &&
         dtypeOf(conv) == DType::F32 &&
         window.kernel == std::vector<int64_t>{3, 3} &&
         window.strides == ones && window.dilations == ones &&
         shapeOf(conv.getInput()).back().isConstant() &&
         conv.getWeights().getDefiningOp<ConstantOp>() &&
         StridedConstant::of(conv.getWeights());
}

/// The side of the cheapest tile, where 1 is a direct conv. Only that gains
/// from bf16, in which the transforms would lose too much.
int64_t chooseTile(ConvOp conv, const Target &target, bool bf16) {
  std::vector<int64_t> weights = staticSizes(shapeOf(conv.getWeights()));
  int64_t lanes = target.lanes(DType::F32);
  auto outputs = double(llvm::alignTo(weights[0], lanes));
  auto inputs = double(weights[1]);
  Shape shape = shapeOf(conv);
  auto sizeOr = [&](size_t axis, double guess) {
    return shape[axis].isConstant() ? double(shape[axis].value()) : guess;
  };
  double likelySide = sideTimesChannels / std::sqrt(inputs * outputs);
  auto cost = [&](int64_t tile) {
    auto side = double(tile);
    double tiles = sizeOr(0, 1) * std::ceil(sizeOr(1, likelySide) / side) *
                   std::ceil(sizeOr(2, likelySide) / side);
    double sums =
        inputs * outputs * std::max(tiles, weightCostPerLane * double(lanes));
    double transforms = tiles * transformCost *
                        (double(llvm::alignTo(weights[1], lanes)) + outputs);
    return (side + 2) * (side + 2) *
           (tile == 1 ? sums / (bf16 ? 2 : 1)
                      : sums * shortSumPenalty + transforms);
  };
  return std::min({1, 2, 4}, [&](int a, int b) { return cost(a) < cost(b); });
}

struct Winograd : ForTarget<impl::WinogradBase<Winograd>> {
  using ForTarget::ForTarget;

  void run(mlir::func::FuncOp function) override {
    const Target &target = this->target();
    bool inBf16 = bf16 && target.hasBf16Dot;
    for (ConvOp conv : llvm::to_vector(function.getOps<ConvOp>())) {
      int64_t tile = isCandidate(conv) ? chooseTile(conv, target, inBf16) : 1;
      if (tile == 1)
        continue;
      Builder b(conv);
      Shape weights = shapeOf(conv.getWeights());
      mlir::Value filters = b.permute(
          b.reshape(conv.getWeights(), {weights[0], weights[1], 9}), {2, 1, 0});
      mlir::Value panels = b.make<WinogradPackOp>(
          filters, tile, target.panelWidth(DType::F32, weights[1], weights[0]));
      conv.replaceAllUsesWith(b.makeAs<WinogradConvOp>(
          typeOf(conv), conv.getInput(), panels, tile, conv.getWindow()));
      conv.erase();
    }
  }
};

} // namespace
} // namespace rlx
