#ifndef RLX_PASSES_TARGET_GROUPNORM_H
#define RLX_PASSES_TARGET_GROUPNORM_H

#include "rlx/Graph.h"

namespace rlx {

/// Normalizes channels-last f32 `images` over all the pixels of each of
/// `groups` runs of channels, with ops that read the elements in their order.
Value normalizeGroups(Value images, const Dim &groups, Scalar epsilon);

} // namespace rlx

#endif // RLX_PASSES_TARGET_GROUPNORM_H
