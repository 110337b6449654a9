#ifndef RLX_CODEGEN_WEIGHTIMAGE_H
#define RLX_CODEGEN_WEIGHTIMAGE_H

#include "dialect/Ops.h"
#include "rlx/Tensor.h"

namespace rlx {

/// The bytes that generated code reads its weights from: each constant of a
/// planned model at its place, packed where the model says so.
Tensor buildWeightImage(mlir::func::FuncOp model);

} // namespace rlx

#endif // RLX_CODEGEN_WEIGHTIMAGE_H
