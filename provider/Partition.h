#ifndef RLX_PROVIDER_PARTITION_H
#define RLX_PROVIDER_PARTITION_H

#include "provider/SourceGraph.h"

namespace rlx::provider {

/// Groups the nodes that have no obstacle into a few large parts. No path
/// leaves a part and comes back to it. A node that would pass a value that
/// cannot cross gets an obstacle.
std::vector<NodeSet> partition(SourceGraph &graph);

} // namespace rlx::provider

#endif // RLX_PROVIDER_PARTITION_H
