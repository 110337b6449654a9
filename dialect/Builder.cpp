#include "dialect/Builder.h"
#include "dialect/Weights.h"
#include "ir/Fail.h"

namespace rlx {
namespace {

mlir::Value makeElementwise(Builder &b, Function function,
                            mlir::ValueRange operands,
                            std::optional<Scalar> literal) {
  using enum Function;
  size_t arity = function < Add ? 1 : function < MaskWhere ? 2 : 3;
  size_t given = operands.size() + literal.has_value();
  mlir::MLIRContext *context = b.builder.getContext();
  auto name = context->getLoadedDialect<RlxDialect>()->opFor(
      function, literal.has_value());
  if (!name || given != arity)
    invalid("the function takes {0} operand(s), but has {1}", arity, given);
  mlir::OperationState state(b.location, *name, operands,
                             operands.front().getType());
  if (literal)
    state.addAttribute("rhs", ScalarAttr::get(context, *literal));
  return Builder::infer(b.builder.create(state))->getResult(0);
}

} // namespace

mlir::Operation *Builder::infer(mlir::Operation *op) {
  try {
    Conditions conditions;
    ResultTypes types = mlir::cast<ShapeRuleOp>(op).inferTypes(conditions);
    for (auto [result, type] : llvm::zip(op->getResults(), types))
      result.setType(toMlir(op->getContext(), type));
    return op;
  } catch (const Error &) {
    op->erase();
    throw;
  }
}

GuardOp Builder::guard(const Condition &condition) {
  return GuardOp::create(
      builder, location, condition.relation,
      Shape{condition.lhs, condition.rhs}, condition.subject,
      condition.lhsShape, condition.rhsShape,
      condition.bet ? builder.getI64IntegerAttr(condition.bet) : nullptr);
}

mlir::Value Builder::constant(const Tensor &tensor) {
  return makeAs<ConstantOp>(tensor.type(),
                            toAttribute(builder.getContext(), tensor));
}

mlir::Value Builder::full(const TensorType &type, Scalar value) {
  return makeAs<FullOp>(type, value.to(type.dtype));
}

mlir::Value Builder::apply(Function function, mlir::ValueRange operands) {
  return makeElementwise(*this, function, operands, std::nullopt);
}

mlir::Value Builder::apply(Function function, mlir::Value lhs, Scalar rhs) {
  return makeElementwise(*this, function, lhs, rhs.to(dtypeOf(lhs)));
}

mlir::Value Builder::cast(mlir::Value input, DType dtype) {
  if (dtypeOf(input) == dtype)
    return input;
  return makeAs<CastOp>({dtype, shapeOf(input)}, input);
}

mlir::Value Builder::reshape(mlir::Value input, const Shape &shape) {
  if (shapeOf(input) == shape)
    return input;
  return makeAs<ReshapeOp>({dtypeOf(input), shape}, input);
}

mlir::Value Builder::permute(mlir::Value input, llvm::ArrayRef<int64_t> axes) {
  if (llvm::equal(axes, llvm::seq(rankOf(input))))
    return input;
  return make<PermuteOp>(input, axes);
}

mlir::Value Builder::expand(mlir::Value input, const Shape &shape) {
  if (shapeOf(input) == shape)
    return input;
  return makeAs<ExpandOp>({dtypeOf(input), shape}, input);
}

mlir::Value Builder::slice(mlir::Value input, int64_t axis, const Dim &start,
                           const Dim &size, int64_t step) {
  TensorType type = typeOf(input);
  if (start == 0 && step == 1 && size == type.shape[axis])
    return input;
  Shape starts(type.rank(), 0);
  llvm::SmallVector<int64_t> steps(type.rank(), 1);
  starts[axis] = start;
  steps[axis] = step;
  type.shape[axis] = size;
  return makeAs<SliceOp>(type, input, starts, steps);
}

} // namespace rlx
