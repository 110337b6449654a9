// The rlx dialect: its attributes, interfaces and ops.

#ifndef RLX_DIALECT_OPS_H
#define RLX_DIALECT_OPS_H

#include "dialect/Conditions.h"
#include "dialect/Types.h"
#include "rlx/OpKinds.h"
#include "rlx/Scalar.h"
#include "rlx/Window.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace rlx {

using ResultTypes = llvm::SmallVector<TensorType, 1>;

/// The element types that an op is defined for. Bits are integers and bool.
enum class Accepts : uint8_t { Anything, Numbers, Floats, Integers, Bits };

/// The element type that all of `values` have; throws unless it is accepted.
DType commonDType(mlir::ValueRange values, Accepts accepts);
ResultTypes inferElementwise(mlir::Operation *op, Accepts accepts);
mlir::LogicalResult verifyShapeRule(mlir::Operation *op);

inline llvm::hash_code hash_value(const Scalar &value) { return value.hash(); }
inline llvm::hash_code hash_value(const Dim &value) { return value.hash(); }
inline llvm::hash_code hash_value(const Shape &value) {
  return llvm::hash_combine_range(value);
}
llvm::hash_code hash_value(const Window &value);

/// Described in Base.td.
namespace trait {
template <typename Op>
struct Indexing : mlir::OpTrait::TraitBase<Op, Indexing> {};
template <typename Op>
struct View : mlir::OpTrait::TraitBase<Op, View> {};
template <typename Op>
struct Rearranging : mlir::OpTrait::TraitBase<Op, Rearranging> {};
} // namespace trait

} // namespace rlx

#include "dialect/Dialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/Attributes.h.inc"

#include "dialect/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "dialect/Ops.h.inc"

#endif // RLX_DIALECT_OPS_H
