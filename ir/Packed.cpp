#include "rlx/Packed.h"

#include "ir/Fail.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

namespace rlx {

PackedStrings PackedStrings::from(std::vector<int64_t> shape,
                                  std::span<const std::string_view> strings) {
  Tensor ends = Tensor::uninitialized(DType::I64, std::move(shape));
  if (ends.size() != std::ssize(strings))
    invalid("expected {0} strings, found {1}", ends.size(), strings.size());
  int64_t total = 0;
  for (auto [end, string] : llvm::zip(ends.values<int64_t>(), strings))
    end = total += std::ssize(string);
  Tensor bytes = Tensor::uninitialized(DType::U8, {total});
  auto *next = static_cast<char *>(bytes.data());
  for (std::string_view string : strings)
    next = llvm::copy(string, next);
  return {ends, bytes};
}

std::string_view PackedStrings::get(int64_t position) const {
  std::span all = ends.values<int64_t>();
  if (position < 0 || position >= ends.size())
    invalid("there is no string {0} among {1}", position, ends.size());
  int64_t start = position ? all[position - 1] : 0, end = all[position];
  if (start < 0 || end < start || end > std::ssize(bytes.values<uint8_t>()))
    invalid("string {0} does not lie within the bytes", position);
  return {static_cast<const char *>(bytes.data()) + start, size_t(end - start)};
}

PackedSequence PackedSequence::from(DType dtype,
                                    std::span<const Tensor> tensors) {
  int64_t total = 0, rank = 0;
  for (const Tensor &tensor : tensors) {
    if (!tensor || tensor.dtype() != dtype)
      invalid("expected tensors of {0} in the sequence, found {1}", name(dtype),
              tensor ? tensor.type().str() : "none");
    total += tensor.size();
    rank = std::max(rank, std::ssize(tensor.shape()));
  }
  PackedSequence packed{Tensor(DType::I64, {std::ssize(tensors), rank}),
                        Tensor::uninitialized(dtype, {total})};
  std::span sizes = packed.shapes.values<int64_t>();
  llvm::fill(sizes, -1);
  auto *next = static_cast<char *>(packed.elements.data());
  for (auto [index, tensor] : llvm::enumerate(tensors)) {
    llvm::copy(tensor.shape(), sizes.subspan(index * rank).begin());
    next = std::copy_n(static_cast<char *>(tensor.data()), tensor.byteSize(),
                       next);
  }
  return packed;
}

std::vector<Tensor> PackedSequence::tensors() const {
  if (shapes.shape().size() != 2)
    invalid("a sequence's shapes should be a matrix");
  std::span sizes = shapes.values<int64_t>();
  auto owner = std::make_shared<const Tensor>(elements);
  std::vector<Tensor> found;
  uint64_t used = 0;
  for (int64_t index = 0, rank = shapes.shape()[1]; index < shapes.shape()[0];
       ++index) {
    std::span row = sizes.subspan(index * rank, rank);
    std::vector<int64_t> shape(row.begin(), llvm::find(row, -1));
    uint64_t count = 1;
    for (uint64_t size : shape)
      count = llvm::SaturatingMultiply(count, size);
    if (count > elements.size() - used)
      invalid("the sequence's shapes need more elements than it has");
    found.push_back(Tensor::borrow(elements.dtype(), std::move(shape),
                                   static_cast<char *>(elements.data()) +
                                       used * byteSize(elements.dtype()),
                                   owner));
    used += count;
  }
  return found;
}

} // namespace rlx
