#include "dialect/WinogradForm.h"
#include "dialect/ShapeRules.h"

#include <numbers>

namespace rlx {
namespace {

/// Keeps the counts of taps and segments far from overflow.
constexpr double maxTaps = INT32_MAX;

int64_t phasesOf(const WinogradAxis &axis) {
  return std::min(axis.spacing(), axis.kernel);
}

template <typename WinogradOp>
WinogradForm formOf(WinogradOp op, const Window &window) {
  std::vector<int64_t> tiles, points;
  if (std::optional<int64_t> tile = op.getTile()) {
    if (window.kernel != std::vector<int64_t>{3, 3} ||
        (*tile != 2 && *tile != 4) || op.getTiles() || op.getPoints())
      invalid("expected a 3x3 window, and a tile of 2 or 4");
    tiles.assign(2, *tile);
    points.assign(2, *tile + 2);
  } else {
    tiles = op.getTiles().value_or(llvm::ArrayRef<int64_t>());
    points = op.getPoints().value_or(llvm::ArrayRef<int64_t>());
  }
  checkLength(tiles.size(), window.rank(), "tiles");
  checkLength(points.size(), window.rank(), "counts of points");
  checkLength(window.strides.size(), window.rank(), "strides");
  checkLength(window.dilations.size(), window.rank(), "dilations");
  WinogradForm form;
  for (auto [kernel, stride, dilation, tile, count] : llvm::zip(
           window.kernel, window.strides, window.dilations, tiles, points)) {
    bool isTransformed = tile > 1 && count > tile && count % 2 == 0 &&
                         count <= maxAxisPoints &&
                         (stride == 1 || dilation == 1);
    if (kernel < 1 || stride < 1 ||
        !(isTransformed || (tile == 1 && count == 1)))
      invalid("{0} points cannot give a tile of {1} in this window", count,
              tile);
    form.axes.push_back({kernel, stride, tile, count});
  }
  if (llvm::product_of(points, 1.0) > maxTilePoints || form.points() == 1 ||
      llvm::product_of(window.kernel, 1.0) > maxTaps)
    invalid("expected from 4 to {0} points, and at most {1} taps",
            maxTilePoints, INT32_MAX);
  return form;
}

} // namespace

int64_t WinogradAxis::segments() const {
  return phasesOf(*this) *
         llvm::divideCeilSigned(llvm::divideCeilSigned(kernel, spacing()),
                                taps());
}

Dim WinogradAxis::firstTap(const Dim &segment) const {
  return segment % phasesOf(*this) +
         segment / phasesOf(*this) * taps() * spacing();
}

llvm::ArrayRef<double> WinogradAxis::pairs() const {
  // Each list rounds least for its length.
  static constexpr double one[] = {1}, three[] = {1, 2, 0.5};
  static constexpr double two[] = {1 / std::numbers::sqrt2,
                                   std::numbers::sqrt2};
  const llvm::ArrayRef<double> lists[] = {{}, {}, one, two, three};
  return lists[points / 2];
}

WinogradAxis WinogradAxis::withFewestPoints() const {
  int64_t dropped = std::max<int64_t>(tile - 2, 0) / 2 * 2;
  return {kernel, stride, tile - dropped, points - dropped};
}

WinogradForm WinogradForm::of(WinogradPackOp op) {
  return formOf(op, op.getWindow().value_or(Window{{3, 3}, {1, 1}, {1, 1}}));
}

WinogradForm WinogradForm::of(WinogradConvOp op) {
  return formOf(op, op.getWindow());
}

} // namespace rlx
