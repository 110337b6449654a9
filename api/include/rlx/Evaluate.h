#ifndef RLX_EVALUATE_H
#define RLX_EVALUATE_H

#include "rlx/Graph.h"

namespace rlx {

/// Runs a graph on the reference evaluator, which is slow and meant for checks.
/// Inputs go as they do in Executable::run.
RLX_EXPORT std::vector<Tensor> evaluate(const Graph &graph,
                                        std::span<const Tensor> inputs);

} // namespace rlx

#endif // RLX_EVALUATE_H
