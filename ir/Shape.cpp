#include "rlx/Shape.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <numeric>

namespace rlx {

Dim product(std::span<const Dim> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), Dim(1), std::multiplies());
}

bool isStatic(std::span<const Dim> sizes) {
  return llvm::all_of(sizes, std::mem_fn(&Dim::isConstant));
}

std::vector<int64_t> staticSizes(std::span<const Dim> sizes) {
  std::vector<int64_t> values;
  for (const Dim &size : sizes)
    values.push_back(size.value());
  return values;
}

std::string str(std::span<const Dim> sizes) {
  std::vector<std::string> parts;
  for (const Dim &size : sizes)
    parts.push_back(size.str());
  return "[" + llvm::join(parts, ", ") + "]";
}

std::string TensorType::str() const {
  return std::string(name(dtype)) + rlx::str(shape);
}

} // namespace rlx
