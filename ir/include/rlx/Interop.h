// Element types as Vulkan and Slang name them, without their headers. A type
// with no counterpart gives an empty optional. DType.h has ONNX's numbers.

#ifndef RLX_INTEROP_H
#define RLX_INTEROP_H

#include "rlx/DType.h"

namespace rlx {

/// To and from the values of VkComponentTypeKHR.
RLX_EXPORT std::optional<int32_t> toVkComponentType(DType type);
RLX_EXPORT std::optional<DType> dtypeFromVkComponentType(int32_t value);

/// To and from Slang's type names, such as "half".
RLX_EXPORT std::optional<std::string_view> toSlang(DType type);
RLX_EXPORT std::optional<DType> dtypeFromSlang(std::string_view name);

constexpr uint32_t toVkBool32(bool value) { return value ? 1 : 0; }
/// Only VK_TRUE is true.
constexpr bool fromVkBool32(uint32_t value) { return value == 1; }

} // namespace rlx

#endif // RLX_INTEROP_H
