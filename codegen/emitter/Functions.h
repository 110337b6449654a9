// The elementwise functions, on values in registers.

#ifndef RLX_CODEGEN_EMITTER_FUNCTIONS_H
#define RLX_CODEGEN_EMITTER_FUNCTIONS_H

#include "codegen/emitter/Emitter.h"
#include "rlx/OpKinds.h"

namespace rlx {

/// Any function but Cast, on arguments of type `dtype`. The result is not
/// rounded to a `dtype` that is narrower than its register.
Val compute(Function function, DType dtype, llvm::ArrayRef<Val> arguments);

/// How a reduction folds elements, and what it starts from.
Function foldOf(ReduceKind kind);
Scalar identityOf(ReduceKind kind, DType dtype);
/// The same, in every lane.
Val identityOf(Emitter &e, ReduceKind kind, DType dtype);

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_FUNCTIONS_H
