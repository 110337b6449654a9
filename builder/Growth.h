#ifndef RLX_BUILDER_GROWTH_H
#define RLX_BUILDER_GROWTH_H

#include "rlx/Graph.h"

namespace rlx {

/// The bytes of all the constants and defaults that `graph` has been given.
uint64_t tensorBytesOf(const Graph &graph);

} // namespace rlx

#endif // RLX_BUILDER_GROWTH_H
