#ifndef RLX_PASSES_STRIDEDVIEW_H
#define RLX_PASSES_STRIDEDVIEW_H

#include "dialect/Ops.h"

namespace rlx {

/// Where the elements of a reshaped, permuted or expanded tensor lie in the
/// original. Weights are read through this, so that no rearranged copy of them
/// is ever made.
struct StridedView {
  /// One digit of an index: its range, and its stride in the original.
  struct Digit {
    int64_t size, stride;
  };
  using Digits = llvm::SmallVector<Digit, 2>;

  /// The digits of each axis, most significant first.
  std::vector<Digits> axes;

  /// A vector of `size` elements.
  explicit StridedView(int64_t size) : axes{{{size, 1}}} {}

  // These return false if strides cannot describe the result.

  bool reshape(const Shape &shape);
  bool expand(const Shape &shape);
  /// Does what `view` does.
  bool follow(mlir::Operation *view);

  std::vector<int64_t> sizes() const;

  /// The offset in the original for each index over axes `begin` up to `end`.
  std::vector<int64_t> offsets(size_t begin, size_t end) const;

  /// The length of the runs along `axis` that repeat one element.
  int64_t repeats(size_t axis) const;
};

} // namespace rlx

#endif // RLX_PASSES_STRIDEDVIEW_H
