#include "rlx/Window.h"

namespace rlx {

Dim Window::positions(size_t axis, const Dim &size, bool ceilMode) const {
  Dim slack = size + padBefore[axis] + padAfter[axis] - span(axis);
  int64_t stride = strides[axis];
  if (!ceilMode)
    return slack / stride + 1;
  Dim count = ceilDiv(slack, stride) + 1;
  // Then the last window cannot start in the padding, whatever the size.
  if ((span(axis) - stride - padAfter[axis]).isNonNegative())
    return count;
  return min(count, max(count - 1, ceilDiv(size + padBefore[axis], stride)));
}

} // namespace rlx
