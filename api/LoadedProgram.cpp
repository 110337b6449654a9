#include "api/LoadedProgram.h"

#include "llvm/Support/StringSaver.h"

namespace rlx {
namespace {

struct MemoryWriter {
  using Word = uintptr_t;

  static Word number(uint64_t value) { return value; }
  static Word address(auto *value) { return reinterpret_cast<Word>(value); }
  Word text(llvm::StringRef value) {
    return address(llvm::StringSaver(memory).save(value).begin());
  }
  Word table(llvm::MutableArrayRef<Word> words) {
    return address(words.copy(memory).data());
  }

  llvm::BumpPtrAllocator &memory;
};

} // namespace

LoadedProgram::LoadedProgram(Program program, Interface interface,
                             llvm::ArrayRef<const PlacedWeights *> earlier,
                             const std::optional<Device> &device)
    : Program(std::move(program)), interface(std::move(interface)),
      placedWeights(std::exchange(weights, {}), weightSpans, earlier),
      code(loadCode(std::exchange(objects, {}))) {
  if (device)
    placedWeights.mirrorOn(*device);
  MemoryWriter writer{tables};
  description = std::bit_cast<rlx_program>(describeProgram(
      writer, *this, this->interface, MemoryWriter::address(code.sizes),
      MemoryWriter::address(code.run)));
}

} // namespace rlx
