// Tensors as attributes. Small ones are dense attributes, so that they read
// well and are uniqued; the rest are resource blobs that share their memory
// with Tensors and are never copied.

#ifndef RLX_DIALECT_WEIGHTS_H
#define RLX_DIALECT_WEIGHTS_H

#include "rlx/Tensor.h"

#include "mlir/IR/BuiltinAttributeInterfaces.h"
#include "mlir/IR/BuiltinOps.h"

namespace rlx {

mlir::ElementsAttr toAttribute(mlir::MLIRContext *context,
                               const Tensor &tensor);

/// The tensor may outlive the context. Throws if a blob is missing or has the
/// wrong size.
Tensor toTensor(mlir::ElementsAttr attribute);

/// The elements of `value` if it is the result of rlx.constant, or else null.
Tensor constantOf(mlir::Value value);

/// Drops the context's hold on the blobs that `module` does not use. It must be
/// the only module of its context.
void releaseUnusedWeights(mlir::ModuleOp module);

/// A copy of `module` in another context, which shares the weights.
mlir::OwningOpRef<mlir::ModuleOp> cloneInto(mlir::MLIRContext &context,
                                            mlir::ModuleOp module);

/// Throws if some weights lie in a file that has been overwritten.
void checkWeightsUnchanged(mlir::ModuleOp module);

} // namespace rlx

#endif // RLX_DIALECT_WEIGHTS_H
