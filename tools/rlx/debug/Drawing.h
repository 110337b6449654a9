#ifndef RLX_TOOLS_RLX_DEBUG_DRAWING_H
#define RLX_TOOLS_RLX_DEBUG_DRAWING_H

#include "rlx/Graph.h"

namespace rlx::cli {

/// Has Graphviz draw a box for each node, or for each kernel of a fused graph.
/// Every op must have a name.
/// With more nodes than `maxBoxes`, unless that is 0, a box stands for several.
std::string drawSvg(const Graph &graph, size_t maxBoxes);

} // namespace rlx::cli

#endif // RLX_TOOLS_RLX_DEBUG_DRAWING_H
