#include "passes/StridedView.h"
#include "dialect/ShapeRules.h"

namespace rlx {

/// Deals the digits out to the new axes, splitting them as needed.
bool StridedView::reshape(const Shape &shape) {
  if (!isStatic(shape) || llvm::is_contained(shape, 0))
    return false;
  Digits pending;
  for (const Digits &axis : axes)
    for (Digit digit : axis) {
      if (!pending.empty() &&
          pending.back().stride == digit.size * digit.stride)
        digit.size *= pending.pop_back_val().size;
      pending.push_back(digit);
    }
  axes.assign(shape.size(), {});
  for (size_t axis = shape.size(); axis-- > 0;)
    for (int64_t missing = shape[axis].value(); missing > 1;) {
      auto [size, stride] = pending.pop_back_val();
      int64_t taken = std::min(size, missing);
      if (size % taken != 0 || missing % taken != 0)
        return false;
      if (taken < size)
        pending.push_back({size / taken, stride * taken});
      axes[axis].insert(axes[axis].begin(), {taken, stride});
      missing /= taken;
    }
  return true;
}

bool StridedView::expand(const Shape &shape) {
  if (!isStatic(shape) || llvm::is_contained(shape, 0))
    return false;
  for (auto [digits, size] : llvm::zip_equal(axes, shape))
    if (digits.empty() && size != 1)
      digits = {{size.value(), 0}};
  return true;
}

bool StridedView::follow(mlir::Operation *view) {
  if (auto permute = mlir::dyn_cast<PermuteOp>(view)) {
    axes = permuted(axes, permute.getAxes());
    return true;
  }
  Shape shape = shapeOf(view->getResult(0));
  return mlir::isa<ExpandOp>(view)
             ? expand(shape)
             : mlir::isa<ReshapeOp>(view) && reshape(shape);
}

std::vector<int64_t> StridedView::sizes() const {
  std::vector<int64_t> sizes(axes.size(), 1);
  for (auto [size, digits] : llvm::zip(sizes, axes))
    for (Digit digit : digits)
      size *= digit.size;
  return sizes;
}

std::vector<int64_t> StridedView::offsets(size_t begin, size_t end) const {
  std::vector<int64_t> table{0};
  for (const Digits &axis : llvm::ArrayRef(axes).slice(begin, end - begin))
    for (Digit digit : axis) {
      std::vector<int64_t> longer;
      longer.reserve(table.size() * digit.size);
      for (int64_t offset : table)
        for (int64_t i = 0; i < digit.size; ++i)
          longer.push_back(offset + i * digit.stride);
      table = std::move(longer);
    }
  return table;
}

int64_t StridedView::repeats(size_t axis) const {
  int64_t length = 1;
  for (Digit digit : llvm::reverse(axes[axis])) {
    if (digit.stride != 0)
      break;
    length *= digit.size;
  }
  return length;
}

} // namespace rlx
