#ifndef RLX_DIALECT_BUILDER_H
#define RLX_DIALECT_BUILDER_H

#include "dialect/Ops.h"
#include "rlx/Tensor.h"

namespace rlx {

/// Makes rlx ops at an insertion point, with the types that their shape rules
/// give. If a rule throws, the op is removed again. Nothing is broadcast or
/// folded here, except that a view which changes nothing returns its operand.
class Builder {
public:
  Builder(const mlir::OpBuilder &builder, mlir::Location location)
      : builder(builder), location(location) {}
  /// Inserts before `op`, with its location.
  explicit Builder(mlir::Operation *op) : builder(op), location(op->getLoc()) {}

  /// An op whose type follows from `args`: its operands, then its attributes.
  template <typename OpT, typename... Args>
  mlir::Value make(Args &&...args) {
    return makeAs<OpT>(TensorType(), std::forward<Args>(args)...);
  }

  /// An op whose result type is a choice, such as a reshape or a cast.
  template <typename OpT, typename... Args>
  mlir::Value makeAs(const TensorType &type, Args &&...args) {
    return infer(OpT::create(builder, location,
                             mlir::Type(toMlir(builder.getContext(), type)),
                             std::forward<Args>(args)...))
        ->getResult(0);
  }

  /// Sets the result types of a new op by its rule.
  static mlir::Operation *infer(mlir::Operation *op);

  GuardOp guard(const Condition &condition);

  mlir::Value constant(const Tensor &tensor);
  mlir::Value full(const TensorType &type, Scalar value);
  mlir::Value apply(Function function, mlir::ValueRange operands);
  /// The form of `function` with a literal, which is converted to lhs's type.
  mlir::Value apply(Function function, mlir::Value lhs, Scalar rhs);
  mlir::Value cast(mlir::Value input, DType dtype);
  mlir::Value reshape(mlir::Value input, const Shape &shape);
  mlir::Value permute(mlir::Value input, llvm::ArrayRef<int64_t> axes);
  mlir::Value expand(mlir::Value input, const Shape &shape);
  mlir::Value slice(mlir::Value input, int64_t axis, const Dim &start,
                    const Dim &size, int64_t step = 1);

  mlir::OpBuilder builder;
  mlir::Location location;
};

} // namespace rlx

#endif // RLX_DIALECT_BUILDER_H
