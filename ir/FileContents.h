// Files whose bytes become a model's weights.

#ifndef RLX_IR_FILECONTENTS_H
#define RLX_IR_FILECONTENTS_H

#include "llvm/Support/MemoryBuffer.h"

#include <filesystem>

namespace rlx {

/// A copy of a small file, which nothing that later happens to the file can
/// change. A large one is mapped, so that it does not take its size in memory.
std::unique_ptr<llvm::MemoryBuffer> readFile(const std::filesystem::path &path);

/// Throws if `address` lies in a mapped file that has been written to since.
/// Reading it would give another model's weights, or raise SIGBUS.
void checkUnchanged(const void *address);

/// Takes the whole pages of part of a mapped file out of the process's resident
/// memory. MemoryBuffer::dontNeedIfMmap gives advice that glibc drops.
void dropPages(llvm::StringRef mapped);

} // namespace rlx

#endif // RLX_IR_FILECONTENTS_H
