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

/// How an op reads the elements of an operand, which decides what else its
/// kernel may compute on the way.
enum class Access : uint8_t {
  InStep,    ///< Each once, for the one element that it becomes: anything.
  Once,      ///< Each at most once: anything but an anchor.
  Repeated,  ///< Some a few times: views, and widening.
  Addressed, ///< In its innermost loop: views, and Addressing ops.
  Stored,    ///< The same: only views.
};

/// Where tensors lie. A slot is a part of the arena. A buffer grows during a
/// run, and holds what depends on data or comes out of a body.
enum class Space : uint8_t { Input, Output, Slot, Weights, Buffer };

/// On an op whose memory is planned: an array with a PlaceAttr for each result.
constexpr llvm::StringLiteral placesAttrName = "rlx.places";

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

/// Described in Base.td and Anchor.td.
namespace trait {
template <typename Op>
struct Indexing : mlir::OpTrait::TraitBase<Op, Indexing> {};
template <typename Op>
struct View : mlir::OpTrait::TraitBase<Op, View> {};
template <typename Op>
struct Rearranging : mlir::OpTrait::TraitBase<Op, Rearranging> {};
template <typename Op>
struct Pointwise : mlir::OpTrait::TraitBase<Op, Pointwise> {};
template <typename Op>
struct Widening : mlir::OpTrait::TraitBase<Op, Widening> {};
template <typename Op>
struct Addressing : mlir::OpTrait::TraitBase<Op, Addressing> {};
template <typename Op>
struct Joining : mlir::OpTrait::TraitBase<Op, Joining> {};
template <Access First, Access Others>
struct Accesses {
  template <typename Op>
  struct Impl : mlir::OpTrait::TraitBase<Op, Impl> {
    static constexpr Access firstAccess = First, otherAccess = Others;
  };
};
} // namespace trait

} // namespace rlx

#include "dialect/Dialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/Attributes.h.inc"

#include "dialect/Anchor.h.inc"
#include "dialect/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "dialect/Ops.h.inc"

#endif // RLX_DIALECT_OPS_H
