// The files that the build copies into rlx.

#ifndef RLX_CODEGEN_LIBRARY_EMBEDDED_H
#define RLX_CODEGEN_LIBRARY_EMBEDDED_H

#include <string_view>

namespace rlx {

/// runtime/ without its folders text/ and vulkan/, for x86-64 or else AArch64.
std::string_view runtimeBitcode(bool isX86);
/// The routines of text/ that need only libc, and for this machine's
/// architecture those that need RE2.
std::string_view textBitcode(bool isX86);
std::string_view regexBitcode();
/// The part that drives a GPU.
std::string_view vulkanBitcode(bool isX86);

/// The text of rlx/library.h.
std::string_view abiHeader();

} // namespace rlx

#endif // RLX_CODEGEN_LIBRARY_EMBEDDED_H
