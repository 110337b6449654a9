// What an importer needs to keep a large graph within bounds.

#ifndef RLX_BUILDER_GROWTH_H
#define RLX_BUILDER_GROWTH_H

#include "rlx/Graph.h"

namespace rlx {

/// The bytes of all the constants and defaults that `graph` has been given.
uint64_t tensorBytesOf(const Graph &graph);

struct Output {
  std::string name;
  Value value;
};

/// Graph::output for many at once, as each call copies the list of the others.
void addOutputs(Graph &graph, std::span<const Output> outputs);

} // namespace rlx

#endif // RLX_BUILDER_GROWTH_H
