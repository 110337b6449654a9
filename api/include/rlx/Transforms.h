// Changes to a whole graph. Each one that succeeds invalidates the graph's
// Values; one that throws leaves the graph as it was.

#ifndef RLX_TRANSFORMS_H
#define RLX_TRANSFORMS_H

#include "rlx/Graph.h"

namespace rlx {

/// Runs passes in MLIR's pipeline syntax, such as "rlx-optimize{level=1},cse".
/// The result must still be a graph of rlx ops.
RLX_EXPORT void runPipeline(Graph &graph, std::string_view pipeline);

/// These mean what the fields of CompileOptions mean.
struct OptimizeOptions {
  unsigned level = 2;
  std::optional<bool> foldConstants;
  std::optional<bool> eliminateDeadCode;
};

/// Runs the portable passes, whose result suits any CPU.
RLX_EXPORT void optimize(Graph &graph, const OptimizeOptions &options = {});

/// Replaces symbols with values.
RLX_EXPORT void pinDims(Graph &graph,
                        const std::map<std::string, int64_t> &dims);

/// Pins the symbols that give the named inputs these shapes.
RLX_EXPORT void
pinShapes(Graph &graph,
          const std::map<std::string, std::vector<int64_t>> &shapes);

} // namespace rlx

#endif // RLX_TRANSFORMS_H
