#include "dialect/evaluator/Array.h"

#include <cstring>

namespace rlx::evaluator {

Array::Array(const Tensor &tensor)
    : storage(tensor), elementBytes(byteSize(tensor.dtype())),
      sizes(Index(tensor.shape())), strides(sizes.size()) {
  // The other sizes of an empty tensor may have a product that overflows.
  int64_t stride = tensor.size() == 0 ? 0 : 1;
  for (int64_t axis = rank() - 1; axis >= 0; --axis) {
    strides[axis] = sizes[axis] == 1 ? 0 : stride;
    stride *= sizes[axis];
  }
}

Array Array::permuted(Index axes) const {
  Array view = *this;
  for (auto [to, from] : llvm::enumerate(axes)) {
    view.sizes[to] = sizes[from];
    view.strides[to] = strides[from];
  }
  return view;
}

Array Array::sliced(Index starts, Index shape, Index steps) const {
  Array view = *this;
  view.sizes = Sizes(shape);
  if (!llvm::is_contained(shape, 0))
    view.offset = positionOf(starts);
  for (auto [axis, size] : llvm::enumerate(shape))
    view.strides[axis] *= size <= 1 ? 0 : steps.empty() ? 1 : steps[axis];
  return view;
}

Array Array::line(Index index, int64_t axis) const {
  Array view = *this;
  view.offset = positionOf(index) - index[axis] * strides[axis];
  view.sizes = {sizes[axis]};
  view.strides = {strides[axis]};
  return view;
}

void Array::copy(Index index, const Array &source, Index sourceIndex) {
  auto address = [&](const Array &array, Index at) {
    return static_cast<char *>(array.storage.data()) +
           array.positionOf(at) * elementBytes;
  };
  std::memcpy(address(*this, index), address(source, sourceIndex),
              elementBytes);
}

void Array::assign(const Array &source) {
  forEachIndex(sizes, [&](Index index) { copy(index, source, index); });
}

void Array::fill(Scalar value) {
  Tensor element(dtype(), std::vector<int64_t>(rank(), 1));
  element.set(0, value);
  assign(Array(element));
}

} // namespace rlx::evaluator
