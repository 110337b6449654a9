#include "api/OutputMemory.h"

#include "llvm/ADT/STLExtras.h"

namespace rlx {

/// malloc keeps smaller blocks by itself.
static constexpr double leastKeptBytes = 1 << 20;

Tensor OutputMemory::make(DType dtype, std::vector<int64_t> shape) {
  double bytes = llvm::product_of(shape, double(byteSize(dtype)));
  if (bytes < leastKeptBytes) {
    recent = {};
    return Tensor::uninitialized(dtype, std::move(shape));
  }
  auto isFree = [](const auto &block) { return block.use_count() == 1; };
  for (const auto &block : recent)
    if (isFree(block) && bytes <= double(block->byteSize()) &&
        double(block->byteSize()) <= 2 * bytes)
      return Tensor::borrow(dtype, std::move(shape), block->data(), block);

  if (!isFree(recent[0]))
    std::swap(recent[0], recent[1]);
  recent[0] = nullptr;
  recent[0] =
      std::make_shared<const Tensor>(Tensor::uninitialized(dtype, shape));
  return Tensor::borrow(dtype, std::move(shape), recent[0]->data(), recent[0]);
}

} // namespace rlx
