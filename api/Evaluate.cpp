#include "rlx/Evaluate.h"

#include "builder/GraphAccess.h"
#include "dialect/evaluator/Evaluator.h"

namespace rlx {

std::vector<Tensor> evaluate(const Graph &graph,
                             std::span<const Tensor> inputs) {
  // Other threads may be reading the graph, and would wait long for their turn.
  Graph copy = graph.clone();
  return evaluate(detail::GraphAccess::module(copy),
                  llvm::ArrayRef(inputs.data(), inputs.size()));
}

} // namespace rlx
