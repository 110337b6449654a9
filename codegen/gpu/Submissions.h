#ifndef RLX_CODEGEN_GPU_SUBMISSIONS_H
#define RLX_CODEGEN_GPU_SUBMISSIONS_H

#include "codegen/Schedule.h"

namespace rlx {

/// Gives each loop a slot for what its body and the host tell each other. Puts
/// off the checks that no kernel relies on, as each would make the host wait.
void adaptToGpu(Schedule &schedule);

} // namespace rlx

#endif // RLX_CODEGEN_GPU_SUBMISSIONS_H
