// The reference evaluator: what each op means, written to be read. It folds
// constants and is the tests' oracle, so it shares no code with codegen/.

#ifndef RLX_DIALECT_EVALUATOR_EVALUATOR_H
#define RLX_DIALECT_EVALUATOR_EVALUATOR_H

#include "dialect/Ops.h"
#include "rlx/Tensor.h"

namespace rlx {

/// The results of one op, whose types and attributes must hold no symbols.
std::vector<Tensor> evaluate(mlir::Operation *op,
                             llvm::ArrayRef<Tensor> operands);

/// The outputs of a model. A null or missing input takes its default. Throws if
/// the inputs do not fit.
std::vector<Tensor> evaluate(mlir::ModuleOp module,
                             llvm::ArrayRef<Tensor> inputs);

} // namespace rlx

#endif // RLX_DIALECT_EVALUATOR_EVALUATOR_H
