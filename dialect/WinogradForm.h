// How a conv is cut up for Winograd's method. The shape rules, the packer and
// the generator all take it from here.

#ifndef RLX_DIALECT_WINOGRADFORM_H
#define RLX_DIALECT_WINOGRADFORM_H

#include "dialect/Ops.h"

namespace rlx {

/// Along one axis, `points` products give `tile` outputs of a few taps. A
/// kernel with more taps, or with a stride, is a sum of such segments.
struct WinogradAxis {
  int64_t kernel, stride;
  /// With 1 for both, the axis is not transformed and each tap is a segment.
  int64_t tile = 1, points = 1;

  bool isTransformed() const { return points > 1; }
  /// Of one segment.
  int64_t taps() const { return points - tile + 1; }
  /// From one tap of a segment to the next, in the kernel.
  int64_t spacing() const { return isTransformed() ? stride : 1; }
  int64_t segments() const;
  Dim firstTap(const Dim &segment) const;

  /// The points are 0, then each of these with both signs, then infinity.
  llvm::ArrayRef<double> pairs() const;
  /// The same segments at the fewest of these points that give two outputs.
  WinogradAxis withFewestPoints() const;

  bool operator==(const WinogradAxis &) const = default;
};

/// More points, on one axis or in all, would round more than F(4x4, 3x3) does.
constexpr int64_t maxAxisPoints = 8, maxTilePoints = 36;

struct WinogradForm {
  /// These throw unless the attributes spell a form.
  static WinogradForm of(WinogradPackOp op);
  static WinogradForm of(WinogradConvOp op);

  /// One entry for each axis.
  template <typename Member>
  std::vector<int64_t> each(Member member) const {
    auto entries = llvm::map_range(axes, std::mem_fn(member));
    return {entries.begin(), entries.end()};
  }
  int64_t points() const {
    return llvm::product_of(each(&WinogradAxis::points));
  }
  int64_t segments() const {
    return llvm::product_of(each(&WinogradAxis::segments));
  }

  std::vector<WinogradAxis> axes;
};

} // namespace rlx

#endif // RLX_DIALECT_WINOGRADFORM_H
