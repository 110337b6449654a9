#ifndef RLX_TENSOR_H
#define RLX_TENSOR_H

#include "rlx/Scalar.h"
#include "rlx/Shape.h"

namespace rlx {

/// A dense row-major array. Copies share the elements, as copies of a
/// shared_ptr do. A default-constructed Tensor is null.
class RLX_EXPORT Tensor {
public:
  Tensor() = default;

  /// Allocates zeroed elements, aligned to 64 bytes. Throws if a size is
  /// negative, or if the memory cannot be had.
  Tensor(DType dtype, std::vector<int64_t> shape);

  /// The same, for a caller that is about to write every element.
  static Tensor uninitialized(DType dtype, std::vector<int64_t> shape);

  /// Uses the caller's memory, which must be aligned for one element. `owner`
  /// is kept for as long as the tensor or a copy of it lives.
  static Tensor borrow(DType dtype, std::vector<int64_t> shape, void *data,
                       std::shared_ptr<const void> owner = nullptr);

  /// Copies `values`, whose count must agree with `shape`.
  template <typename T>
  static Tensor from(std::vector<int64_t> shape, const std::vector<T> &values) {
    Tensor tensor(dtypeOf<T>(), std::move(shape));
    tensor.checkCount(values.size());
    std::copy(values.begin(), values.end(), tensor.values<T>().begin());
    return tensor;
  }

  explicit operator bool() const { return present; }

  DType dtype() const { return elementType; }
  const std::vector<int64_t> &shape() const { return sizes; }
  TensorType type() const;
  /// The number of elements.
  int64_t size() const { return count; }
  size_t byteSize() const;
  void *data() const { return elements; }

  /// The elements; throws unless T is the tensor's own element type.
  template <typename T>
  std::span<T> values() const {
    checkDType(dtypeOf<std::remove_const_t<T>>());
    return {static_cast<T *>(elements), static_cast<size_t>(count)};
  }

  /// One element of any type, by its row-major position.
  Scalar get(int64_t position) const;
  /// Converts as Scalar::to does.
  void set(int64_t position, Scalar value);

  /// The same elements under another shape of the same size.
  Tensor reshaped(std::vector<int64_t> shape) const;

private:
  void checkDType(DType expected) const;
  void checkCount(size_t given) const;

  bool present = false;
  DType elementType = DType::F32;
  std::vector<int64_t> sizes;
  int64_t count = 0;
  void *elements = nullptr;
  std::shared_ptr<const void> owner;
};

} // namespace rlx

#endif // RLX_TENSOR_H
