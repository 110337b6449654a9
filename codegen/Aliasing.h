// An output may take the memory of an input that the code has finished with, or
// that it only updates.

#ifndef RLX_CODEGEN_ALIASING_H
#define RLX_CODEGEN_ALIASING_H

#include "dialect/Ops.h"

namespace rlx {

/// The operand whose elements a kernel copies and then partly replaces. If it
/// has the result's address and size, the copy is needless.
std::optional<unsigned> updatedOperand(KernelOp kernel);

/// Output `o` may have the address and the size of input `i` if `lastReads[i]`
/// is below `firstWrites[o]`.
struct Aliasing {
  std::vector<int64_t> lastReads, firstWrites;

  /// `model` is fused.
  static Aliasing of(mlir::func::FuncOp model);
};

} // namespace rlx

#endif // RLX_CODEGEN_ALIASING_H
