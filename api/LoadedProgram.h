#ifndef RLX_API_LOADEDPROGRAM_H
#define RLX_API_LOADEDPROGRAM_H

#include "codegen/Description.h"
#include "codegen/llvm/Jit.h"

#include "llvm/Support/Allocator.h"

namespace rlx {

/// A program whose code is in this process, ready for a session.
struct LoadedProgram : Program {
  LoadedProgram(Program program, Interface interface);

  Interface interface;
  LoadedCode code;
  /// Holds what `description` points to.
  llvm::BumpPtrAllocator tables;
  rlx_program description;
};

} // namespace rlx

#endif // RLX_API_LOADEDPROGRAM_H
