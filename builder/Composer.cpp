#include "builder/Composer.h"

#include "builder/GraphAccess.h"
#include "ir/Fail.h"

namespace rlx {

Composer::Composer(Graph &graph) : state(&detail::GraphAccess::state(graph)) {}

Value Composer::constant(const Tensor &tensor) {
  if (!tensor)
    invalid("a constant is a null tensor");
  return state->wrap(state->builder().constant(tensor));
}

Value Composer::full(const TensorType &type, Scalar value) {
  return state->wrap(state->builder().full(type, value));
}

Value Composer::arange(const Dim &size) {
  return state->wrap(state->builder().makeAs<ArangeOp>({DType::I64, {size}}));
}

Value Composer::dims(const Shape &sizes) {
  int64_t count = std::ssize(sizes);
  if (isStatic(sizes))
    return constant(Tensor::from({count}, staticSizes(sizes)));
  return state->wrap(
      state->builder().makeAs<DimsOp>({DType::I64, {count}}, sizes));
}

Value Composer::nonce() {
  mlir::OpBuilder outermost(state->function().front().getTerminator());
  return state->wrap(NonceOp::create(
      outermost, state->location,
      toMlir(outermost.getContext(), TensorType{DType::U64, {2}})));
}

Operand Composer::operand(const Dim &size, DType dtype) {
  if (size.isConstant())
    return size.value();
  return cast(reshape(dims({size}), {}), dtype);
}

Value Composer::positions(Value x, int64_t axis) {
  return alignAt(arange(x.dim(axis)), normalizeAxis(axis, x.rank()), x.rank());
}

} // namespace rlx
