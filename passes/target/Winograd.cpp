#include "dialect/Builder.h"
#include "dialect/WinogradForm.h"
#include "passes/StridedConstant.h"
#include "passes/target/ConvMethods.h"
#include "passes/target/Passes.h"

namespace rlx {

#define GEN_PASS_DEF_WINOGRAD
#include "passes/target/Passes.h.inc"

namespace {

// Costs are in multiply-adds of one element at the CPU's peak.

/// Of transforming one element of a tile along one axis, either way, and of
/// bringing it there.
constexpr double axisCost = 3.5, moveCost = 3;
/// The short sums of a transformed conv do not quite reach the peak.
constexpr double shortSumPenalty = 1.15;
/// A transformed conv rounds more and takes more memory, and has to earn that.
constexpr double leastGain = 1.1;
/// As much as F(4x4, 3x3) makes the weights grow.
constexpr int64_t maxWeightGrowth = 4;
/// Stands for a size that only the run knows. The kernel then takes fewer
/// points by itself if the image turns out to be small.
constexpr double largeSize = 240;

bool isCandidate(ConvOp conv, const Target &target) {
  if (!conv.getChannelsLast() || hasSmallGroups(conv, target) ||
      dtypeOf(conv) != DType::F32 ||
      !shapeOf(conv.getInput()).back().isConstant() ||
      !conv.getWeights().getDefiningOp<ConstantOp>() ||
      !StridedConstant::of(conv.getWeights()))
    return false;
  std::vector<int64_t> weights = staticSizes(shapeOf(conv.getWeights()));
  int64_t groups = conv.getGroups(), lanes = target.lanes(DType::F32);
  return weights[1] >= target.thresholds.channelsPerTap &&
         (groups == 1 || weights[0] % (groups * lanes) == 0);
}

/// The ways to take one axis, of which the first is not to transform it.
std::vector<WinogradAxis> choicesFor(const Window &window, size_t axis) {
  int64_t kernel = window.kernel[axis], stride = window.strides[axis];
  std::vector<WinogradAxis> choices{{kernel, stride}};
  // Over sequences, three taps are the feed-forward layers of text encoders.
  // They would gain little, and all that follows them magnifies their rounding.
  if ((stride > 1 && window.dilations[axis] > 1) ||
      (window.rank() == 1 && kernel <= 3))
    return choices;
  for (int64_t points = 4; points <= maxAxisPoints; points += 2)
    for (int64_t taps = 2; taps < points && (taps - 1) * stride < kernel;
         ++taps)
      choices.push_back({kernel, stride, points - taps + 1, points});
  return choices;
}

class Chooser {
public:
  /// Only a direct conv gains from `bf16`, in which the transforms would lose
  /// too much.
  Chooser(ConvOp conv, const Target &target, bool bf16)
      : target(target), window(conv.getWindow()), shape(shapeOf(conv)),
        weights(staticSizes(shapeOf(conv.getWeights()))) {
    weights[0] /= conv.getGroups();
    double taps = llvm::product_of(window.kernel, 1.0);
    double perPixel = std::min(
        target.costInPanels(DType::F32, weights[0]),
        target.costInDots(weights[0], weights[1], weights[1] * int64_t(taps)));
    least = taps * double(weights[1]) * perPixel *
            double(target.lanes(DType::F32)) * atLeastReading(tilesOf({})) /
            (bf16 ? 2 : 1) / leastGain;
    WinogradForm form;
    search(form);
  }

  /// Empty if a direct conv is best.
  std::optional<WinogradForm> best;

private:
  void search(WinogradForm &form) {
    if (form.points() > maxTilePoints)
      return;
    if (form.axes.size() == window.rank())
      return consider(form);
    // Transforming an outer axis of many gains no more than an inner one does.
    constexpr size_t innerAxes = 3;
    std::vector choices = choicesFor(window, form.axes.size());
    if (form.axes.size() + innerAxes < window.rank())
      choices.resize(1);
    for (const WinogradAxis &choice : choices) {
      form.axes.push_back(choice);
      search(form);
      form.axes.pop_back();
    }
  }

  void consider(const WinogradForm &form) {
    auto points = double(form.points()), segments = double(form.segments());
    if (points == 1 ||
        points * segments >
            maxWeightGrowth * llvm::product_of(window.kernel, 1.0))
      return;
    int64_t lanes = target.lanes(DType::F32);
    double sums = segments * double(weights[1] * lanes) *
                  target.costInPanels(DType::F32, weights[0]);
    double moved = segments * double(llvm::alignTo(weights[1], lanes)) +
                   double(llvm::alignTo(weights[0], lanes));
    auto axes = double(
        llvm::count_if(form.axes, std::mem_fn(&WinogradAxis::isTransformed)));
    double tiles = tilesOf(form);
    double cost = points * (sums * atLeastReading(tiles) * shortSumPenalty +
                            tiles * moved * (moveCost + axes * axisCost));
    if (cost < least)
      std::tie(least, best) = std::pair(cost, form);
  }

  /// With no axes, these are the pixels.
  double tilesOf(const WinogradForm &form) const {
    auto sizeOf = [&](size_t axis) {
      return shape[axis].isConstant() ? double(shape[axis].value()) : largeSize;
    };
    double tiles = sizeOf(0);
    for (size_t i = 0; i < window.rank(); ++i) {
      auto tile = double(form.axes.empty() ? 1 : form.axes[i].tile);
      auto gap = double(tile > 1 ? window.dilations[i] : 1);
      tiles *= std::ceil(sizeOf(i + 1) / (tile * gap)) * gap;
    }
    return tiles;
  }

  double atLeastReading(double rows) const {
    return std::max(rows, double(target.rowsPerWeightRead()));
  }

  const Target &target;
  Window window;
  Shape shape;
  /// Of one group.
  std::vector<int64_t> weights;
  double least;
};

void transform(ConvOp conv, const WinogradForm &form, const Target &target) {
  Builder b(conv);
  Window window = conv.getWindow();
  Shape weights = shapeOf(conv.getWeights());
  Dim taps = product(std::span(weights).subspan(2));
  mlir::Value filters = b.permute(
      b.reshape(conv.getWeights(), {weights[0], weights[1], taps}), {2, 1, 0});
  Dim outputs = weights[0] / conv.getGroups();
  int64_t width =
      target.panelWidth(DType::F32, weights[1] * form.segments(), outputs);
  while (conv.getGroups() > 1 && outputs % width != 0)
    width -= target.lanes(DType::F32);

  mlir::IntegerAttr tile;
  mlir::DenseI64ArrayAttr tiles, points;
  WindowAttr ofPack;
  if (int64_t side = form.axes[0].tile;
      side <= 4 && window.dilations == std::vector<int64_t>{1, 1} &&
      form.axes == std::vector<WinogradAxis>(2, {3, 1, side, side + 2})) {
    tile = b.builder.getI64IntegerAttr(side);
  } else {
    tiles = b.builder.getDenseI64ArrayAttr(form.each(&WinogradAxis::tile));
    points = b.builder.getDenseI64ArrayAttr(form.each(&WinogradAxis::points));
    window.padBefore = window.padAfter = Shape(window.rank());
    ofPack = WindowAttr::get(conv.getContext(), window);
  }
  mlir::Value panels = b.make<WinogradPackOp>(
      filters, tile, tiles, points, b.builder.getI64IntegerAttr(width), ofPack);
  conv.replaceAllUsesWith(
      b.makeAs<WinogradConvOp>(typeOf(conv), conv.getInput(), panels, tile,
                               tiles, points, conv.getWindowAttr()));
  conv.erase();
}

struct Winograd : ForTarget<impl::WinogradBase<Winograd>> {
  using ForTarget::ForTarget;

  void run(mlir::func::FuncOp function) override {
    const Target &target = this->target();
    for (ConvOp conv : llvm::to_vector(function.getOps<ConvOp>()))
      if (isCandidate(conv, target))
        if (auto form = Chooser(conv, target, bf16 && target.hasBf16Dot).best)
          transform(conv, *form, target);
  }
};

} // namespace
} // namespace rlx
