// Between the plain types of ir/ and MLIR's. A tensor is a builtin ranked
// tensor; if it has dynamic sizes, its encoding lists their Dims in order.

#ifndef RLX_DIALECT_TYPES_H
#define RLX_DIALECT_TYPES_H

#include "rlx/Shape.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace rlx {

/// Tensors of a higher rank are refused.
constexpr int64_t maxRank = 32;

/// Signed integers are signless in MLIR, and bool is i1.
mlir::Type toMlir(mlir::MLIRContext *context, DType dtype);
/// Throws on a negative size, or one too large to address.
mlir::RankedTensorType toMlir(mlir::MLIRContext *context,
                              const TensorType &type);

/// Whether `type` is one that `toMlir` gives for some tensor.
bool isTensorType(mlir::Type type);

TensorType typeOf(mlir::Type type);
inline TensorType typeOf(mlir::Value value) { return typeOf(value.getType()); }
inline Shape shapeOf(mlir::Value value) { return typeOf(value).shape; }
DType dtypeOf(mlir::Value value);
int64_t rankOf(mlir::Value value);

} // namespace rlx

#endif // RLX_DIALECT_TYPES_H
