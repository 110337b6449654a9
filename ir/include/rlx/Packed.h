// Strings and sequences, in the plain tensors that a model takes and gives them
// as. An input "x" of strings is the two inputs "x#ends" and "x#bytes".

#ifndef RLX_PACKED_H
#define RLX_PACKED_H

#include "rlx/Tensor.h"

namespace rlx {

struct RLX_EXPORT PackedStrings {
  /// i64, in the shape of the strings. Each starts where the one before ends.
  Tensor ends;
  /// A vector of u8, in UTF-8.
  Tensor bytes;

  static PackedStrings from(std::vector<int64_t> shape,
                            std::span<const std::string_view> strings);
  /// One string, by its row-major position. Throws if it is not in the bytes.
  std::string_view get(int64_t position) const;
};

struct RLX_EXPORT PackedSequence {
  /// i64, with the sizes of one tensor in each row, filled up with -1.
  Tensor shapes;
  /// A vector of each tensor's elements in turn.
  Tensor elements;

  /// Each of `tensors` must hold `dtype`.
  static PackedSequence from(DType dtype, std::span<const Tensor> tensors);
  /// They share the elements. Throws if those do not fit the shapes.
  std::vector<Tensor> tensors() const;
};

} // namespace rlx

#endif // RLX_PACKED_H
