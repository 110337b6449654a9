// What the shape rules of several families share.

#ifndef RLX_DIALECT_SHAPERULES_H
#define RLX_DIALECT_SHAPERULES_H

#include "dialect/Ops.h"
#include "ir/Fail.h"

namespace rlx {

inline void checkAxis(int64_t axis, const Shape &shape) {
  if (axis < 0 || axis >= std::ssize(shape))
    invalid("axis {0} is out of range for the shape {1}", axis, str(shape));
}

inline void checkLength(size_t length, size_t expected, const char *what) {
  if (length != expected)
    invalid("expected {0} {1}, found {2}", expected, what, length);
}

inline void checkRank(const Shape &shape, int64_t least) {
  if (std::ssize(shape) < least)
    invalid("expected at least {0} axes, found the shape {1}", least,
            str(shape));
}

inline void checkSameRank(const Shape &a, const Shape &b) {
  if (a.size() != b.size())
    invalid("the ranks differ: {0} and {1}", str(a), str(b));
}

/// The shape that `a` and `b` stretch to on all but their last `except` axes,
/// which are those of `a`. Only a constant 1 stretches.
Shape stretchTogether(const Shape &a, const Shape &b, size_t except = 0);

/// Checks `positions` that each pick one element along the axis `indexed`.
void checkElementIndices(mlir::Value tensor, mlir::Value positions,
                         int64_t indexed, Conditions &conditions);

/// Entry `i` of the result is `list[axes[i]]`.
template <typename List>
auto permuted(const List &list, llvm::ArrayRef<int64_t> axes) {
  std::vector<std::decay_t<decltype(list[0])>> result;
  for (int64_t axis : axes)
    result.push_back(list[axis]);
  return result;
}

/// Where `axis` is after a permutation by `axes`.
inline int64_t positionOf(int64_t axis, llvm::ArrayRef<int64_t> axes) {
  return llvm::find(axes, axis) - axes.begin();
}

} // namespace rlx

#endif // RLX_DIALECT_SHAPERULES_H
