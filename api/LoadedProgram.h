#ifndef RLX_API_LOADEDPROGRAM_H
#define RLX_API_LOADEDPROGRAM_H

#include "api/PlacedWeights.h"
#include "codegen/Description.h"
#include "codegen/llvm/Jit.h"

#include "llvm/Support/Allocator.h"

namespace rlx {

/// A program whose code is in this process, ready for a session.
struct LoadedProgram : Program {
  LoadedProgram(Program program, Interface interface,
                llvm::ArrayRef<const PlacedWeights *> earlier,
                const std::optional<Device> &device);

  Interface interface;
  /// These take the place of `weights`.
  PlacedWeights placedWeights;
  LoadedCode code;
  /// Holds what `description` points to.
  llvm::BumpPtrAllocator tables;
  rlx_program description;
};

} // namespace rlx

#endif // RLX_API_LOADEDPROGRAM_H
