// From object files to code in this process.

#ifndef RLX_CODEGEN_LLVM_JIT_H
#define RLX_CODEGEN_LLVM_JIT_H

#include "rlx/runtime.h"

#include "llvm/ADT/ArrayRef.h"

#include <memory>
#include <string>

namespace rlx {

/// A model's entry points, loaded into this process.
struct LoadedCode {
  rlx_sizes_fn sizes;
  rlx_run_fn run;
  /// The functions live as long as this does.
  std::shared_ptr<void> owner;
};

LoadedCode loadCode(llvm::ArrayRef<std::string> objects);

} // namespace rlx

#endif // RLX_CODEGEN_LLVM_JIT_H
