// What the evaluator computes for each op.

#ifndef RLX_DIALECT_EVALUATOR_FAMILIES_H
#define RLX_DIALECT_EVALUATOR_FAMILIES_H

#include "dialect/Ops.h"
#include "dialect/evaluator/Array.h"

namespace rlx::evaluator {

using Operands = llvm::ArrayRef<Array>;

/// Writes `result`, which starts out as zeros and is not empty. Each op has a
/// specialization in the file of its family, or the link fails.
template <typename Op>
void compute(Op op, Operands operands, Array &result);

/// Of one vector; `result` may be `input`.
void softmax(const Array &input, Array result);

} // namespace rlx::evaluator

#endif // RLX_DIALECT_EVALUATOR_FAMILIES_H
