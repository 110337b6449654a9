#ifndef RLX_CODEGEN_ROUTINES_H
#define RLX_CODEGEN_ROUTINES_H

#include "codegen/Schedule.h"

namespace rlx {

/// Gives each launch of `schedule` its routine. `kernels` has the op of each,
/// by its number. Those ops are changed so that more of them are equal, and no
/// longer fit their model.
void shareRoutines(Schedule &schedule, llvm::ArrayRef<KernelOp> kernels);

} // namespace rlx

#endif // RLX_CODEGEN_ROUTINES_H
