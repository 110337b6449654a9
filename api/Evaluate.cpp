#include "rlx/Evaluate.h"

#include "dialect/evaluator/Evaluator.h"
#include "frontend/GraphAccess.h"

namespace rlx {

std::vector<Tensor> evaluate(const Graph &graph,
                             std::span<const Tensor> inputs) {
  return evaluate(detail::GraphAccess::module(graph),
                  llvm::ArrayRef(inputs.data(), inputs.size()));
}

} // namespace rlx
