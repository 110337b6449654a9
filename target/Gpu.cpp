#include "target/Gpu.h"
#include "ir/Fail.h"
#include "rlx/Interop.h"

#include "llvm/ADT/StringExtras.h"

#include <bit>

namespace rlx {

static constexpr std::pair<llvm::StringLiteral, int64_t Gpu::*> fields[] = {
    {"subgroup", &Gpu::subgroup},
    {"threads", &Gpu::threads},
    {"shared-bytes", &Gpu::sharedBytes},
    {"busy-groups", &Gpu::busyGroups},
    {"types", &Gpu::types},
    {"special-widths", &Gpu::specialWidths},
    {"rounds-to-even", &Gpu::roundsToEven},
    {"matrix-rows", &Gpu::matrixRows},
    {"matrix-columns", &Gpu::matrixColumns},
    {"matrix-depth", &Gpu::matrixDepth}};

Gpu Gpu::parse(std::string_view text) {
  Gpu gpu;
  for (llvm::StringRef entry : llvm::split(text, '/')) {
    auto [key, value] = entry.split('=');
    const auto *field = std::ranges::find(
        fields, key, [](auto &each) -> llvm::StringRef { return each.first; });
    uint32_t number = 0;
    if (field == std::end(fields) || value.getAsInteger(10, number))
      invalid("a GPU has no trait \"{0}\"; those are like {1}", entry,
              Gpu().str());
    gpu.*field->second = number;
  }
  if (!llvm::isPowerOf2_64(gpu.subgroup) || gpu.subgroup > gpu.threads ||
      gpu.sharedBytes < Gpu().sharedBytes ||
      (gpu.matrixRows && !(gpu.matrixColumns && gpu.matrixDepth)))
    invalid("no Vulkan device has the traits {0}", gpu.str());
  return gpu;
}

std::string Gpu::str() const {
  std::vector<std::string> entries;
  for (auto [key, member] : fields)
    entries.push_back(llvm::formatv("{0}={1}", key, this->*member));
  return llvm::join(entries, "/");
}

bool Gpu::has(DType dtype) const {
  // The later values are those of extensions.
  constexpr int32_t lastCoreType = 10;
  int32_t type = toVkComponentType(dtype).value_or(INT32_MAX);
  return type > lastCoreType || types >> type & 1;
}

int64_t Gpu::groupThreads() const {
  // Enough subgroups to share a tile, and few enough threads that a core has
  // registers for several groups.
  constexpr int64_t subgroups = 8, most = 256;
  return std::max(subgroup,
                  std::min({subgroups * subgroup, most,
                            int64_t(std::bit_floor(uint64_t(threads)))}));
}

} // namespace rlx
