#include "rlx/Tensor.h"

#include "ir/Encoding.h"
#include "ir/Limits.h"

#include "llvm/Support/MathExtras.h"

#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

namespace rlx {
namespace {

constexpr size_t cacheLine = 64;
constexpr size_t hugePage = size_t{2} << 20;
/// Leaves room to add alignment and strides without overflow.
constexpr int64_t maxBytes = int64_t{1} << 62;
/// NumPy's limit. That of a graph is lower.
constexpr size_t maxAxes = 64;

std::string describe(DType dtype, const std::vector<int64_t> &shape) {
  return TensorType{dtype, Shape(shape.begin(), shape.end())}.str();
}

int64_t countElements(DType dtype, const std::vector<int64_t> &shape) {
  if (shape.size() > maxAxes)
    pastLimit("a tensor of rank {0} is above the limit of {1}", shape.size(),
              maxAxes);
  if (llvm::any_of(shape, [](int64_t size) { return size < 0; }))
    invalid("the tensor {0} has a negative size", describe(dtype, shape));
  if (llvm::is_contained(shape, 0))
    return 0;
  auto bytes = static_cast<int64_t>(byteSize(dtype));
  for (int64_t size : shape)
    if (llvm::MulOverflow(bytes, size, bytes) || bytes > maxBytes)
      pastLimit<Error::Kind::Invalid>("the tensor {0} is too large",
                                      describe(dtype, shape));
  return bytes / static_cast<int64_t>(byteSize(dtype));
}

/// Large tensors get a zeroed mapping of their own, so that they can use huge
/// pages and go back to the system as soon as they are dropped.
std::shared_ptr<void> mapHugePages(size_t bytes) {
  size_t mapped = bytes + hugePage;
  void *base = mmap(nullptr, mapped, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED)
    return nullptr;
  void *start = base;
  size_t space = mapped;
  std::align(hugePage, bytes, start, space);
  madvise(start, llvm::alignDown(bytes, hugePage), MADV_HUGEPAGE);
  return {start, [base, mapped](void *) { munmap(base, mapped); }};
}

std::shared_ptr<void> allocate(size_t bytes) {
  if (bytes >= hugePage)
    return mapHugePages(bytes);
  size_t rounded = llvm::alignTo(std::max<size_t>(bytes, 1), cacheLine);
  return {std::aligned_alloc(cacheLine, rounded), std::free};
}

/// Calls `access` with the address of one element and an integer of its size.
template <typename Access>
void accessBits(const Tensor &tensor, int64_t position, Access access) {
  if (position < 0 || position >= tensor.size())
    invalid("position {0} is outside the tensor {1}", position,
            tensor.type().str());
  auto as = [&](auto bits) {
    access(static_cast<char *>(tensor.data()) + position * sizeof(bits), bits);
  };
  switch (byteSize(tensor.dtype())) {
  case 1:
    return as(uint8_t{});
  case 2:
    return as(uint16_t{});
  case 4:
    return as(uint32_t{});
  default:
    return as(uint64_t{});
  }
}

} // namespace

Tensor::Tensor(DType dtype, std::vector<int64_t> shape)
    : Tensor(uninitialized(dtype, std::move(shape))) {
  if (byteSize() < hugePage)
    std::memset(elements, 0, byteSize());
}

Tensor Tensor::uninitialized(DType dtype, std::vector<int64_t> shape) {
  size_t bytes = countElements(dtype, shape) * rlx::byteSize(dtype);
  std::shared_ptr<void> memory = allocate(bytes);
  if (!memory)
    exhausted("out of memory: the tensor {0} needs {1} bytes",
              describe(dtype, shape), bytes);
  return borrow(dtype, std::move(shape), memory.get(), memory);
}

Tensor Tensor::borrow(DType dtype, std::vector<int64_t> shape, void *data,
                      std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.count = countElements(dtype, shape);
  if (tensor.count > 0 &&
      (!data || reinterpret_cast<uintptr_t>(data) % rlx::byteSize(dtype) != 0))
    invalid("the memory of the tensor {0} is null or not aligned",
            describe(dtype, shape));
  tensor.present = true;
  tensor.elementType = dtype;
  tensor.sizes = std::move(shape);
  tensor.elements = data;
  tensor.owner = std::move(owner);
  return tensor;
}

TensorType Tensor::type() const {
  return {elementType, Shape(sizes.begin(), sizes.end())};
}

size_t Tensor::byteSize() const { return count * rlx::byteSize(elementType); }

Scalar Tensor::get(int64_t position) const {
  uint64_t stored = 0;
  accessBits(*this, position, [&](const char *address, auto bits) {
    std::memcpy(&bits, address, sizeof(bits));
    stored = bits;
  });
  // Other libraries' arrays may hold any non-zero byte for true.
  return elementType == DType::Bool ? Scalar(stored != 0)
                                    : decode(stored, elementType);
}

void Tensor::set(int64_t position, Scalar value) {
  accessBits(*this, position, [&](char *address, auto bits) {
    bits = static_cast<decltype(bits)>(encode(value, elementType));
    std::memcpy(address, &bits, sizeof(bits));
  });
}

Tensor Tensor::reshaped(std::vector<int64_t> shape) const {
  if (countElements(elementType, shape) != count)
    invalid("cannot reshape {0} to {1}", type().str(),
            describe(elementType, shape));
  Tensor result = *this;
  result.sizes = std::move(shape);
  return result;
}

void Tensor::checkDType(DType expected) const {
  if (expected != elementType)
    invalid("the tensor holds {0}, not {1}", name(elementType), name(expected));
}

void Tensor::checkCount(size_t given) const {
  if (given != static_cast<size_t>(count))
    invalid("the tensor {0} has {1} elements, but {2} were given", type().str(),
            count, given);
}

} // namespace rlx
