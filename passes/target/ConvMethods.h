// The windows that are neither matmuls nor channels-last pools.

#ifndef RLX_PASSES_TARGET_CONVMETHODS_H
#define RLX_PASSES_TARGET_CONVMETHODS_H

#include "dialect/Ops.h"
#include "target/Target.h"

namespace rlx {

/// Whether an op is best left channels-first, with pixels across the lanes.
bool staysPlanar(ConvOp conv, const Target &target);
bool staysPlanar(PoolOp pool, const Target &target);

/// Whether each vector of `conv`'s outputs needs only that of its inputs.
bool hasSmallGroups(ConvOp conv, const Target &target);

} // namespace rlx

#endif // RLX_PASSES_TARGET_CONVMETHODS_H
