#include "codegen/library/Embedded.h"

#define RLX_EMBED(name, path)                                                  \
  asm(".pushsection .rodata\n.balign 8\n" #name "Start: .incbin \"" path       \
      "\"\n" #name "End:\n.popsection");                                       \
  extern "C" [[gnu::visibility("hidden")]] const char name##Start[], name##End[]

RLX_EMBED(rlxX86, RLX_BITCODE_DIR "/x86_64.bc");
RLX_EMBED(rlxArm, RLX_BITCODE_DIR "/aarch64.bc");
RLX_EMBED(rlxX86Text, RLX_BITCODE_DIR "/x86_64-text.bc");
RLX_EMBED(rlxArmText, RLX_BITCODE_DIR "/aarch64-text.bc");
RLX_EMBED(rlxX86Vulkan, RLX_BITCODE_DIR "/x86_64-vulkan.bc");
RLX_EMBED(rlxArmVulkan, RLX_BITCODE_DIR "/aarch64-vulkan.bc");
RLX_EMBED(rlxRegex, RLX_BITCODE_DIR "/regex.bc");
RLX_EMBED(rlxHeader, RLX_ABI_HEADER);

std::string_view rlx::runtimeBitcode(bool isX86) {
  return isX86 ? std::string_view(rlxX86Start, rlxX86End)
               : std::string_view(rlxArmStart, rlxArmEnd);
}

std::string_view rlx::textBitcode(bool isX86) {
  return isX86 ? std::string_view(rlxX86TextStart, rlxX86TextEnd)
               : std::string_view(rlxArmTextStart, rlxArmTextEnd);
}

std::string_view rlx::vulkanBitcode(bool isX86) {
  return isX86 ? std::string_view(rlxX86VulkanStart, rlxX86VulkanEnd)
               : std::string_view(rlxArmVulkanStart, rlxArmVulkanEnd);
}

std::string_view rlx::regexBitcode() { return {rlxRegexStart, rlxRegexEnd}; }

std::string_view rlx::abiHeader() { return {rlxHeaderStart, rlxHeaderEnd}; }
