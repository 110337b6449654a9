#ifndef RLX_WINDOW_H
#define RLX_WINDOW_H

#include "rlx/Shape.h"

namespace rlx {

/// How a window slides over the spatial axes of conv, pool and im2col. Each
/// list has one entry per axis. Padding is symbolic because "same" padding
/// depends on the input's size.
struct RLX_EXPORT Window {
  std::vector<int64_t> kernel;
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  std::vector<Dim> padBefore;
  std::vector<Dim> padAfter;

  size_t rank() const { return kernel.size(); }

  /// The stretch of input that one window covers on an axis.
  Dim span(size_t axis) const {
    return Dim(kernel[axis] - 1) * dilations[axis] + 1;
  }

  /// How many windows fit on an axis. With `ceilMode` a last window may hang
  /// over the end, provided that it starts before the padding there.
  Dim positions(size_t axis, const Dim &size, bool ceilMode = false) const;

  friend bool operator==(const Window &, const Window &) = default;
};

} // namespace rlx

#endif // RLX_WINDOW_H
