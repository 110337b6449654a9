#include "builder/Quantize.h"

#include "builder/GraphAccess.h"
#include "builder/Shapes.h"
#include "dialect/QuantizeOps.h"

namespace rlx {
namespace {

template <typename OpT>
Value appendOp(Value x, Value scale, Value zero, DType real, DType integers,
               DType result) {
  detail::GraphState &graph = detail::GraphAccess::state(x);
  auto single = [&](DType dtype, int number) {
    return graph.wrap(
        graph.builder().full({dtype, Shape(x.rank(), 1)}, number));
  };
  scale = scale ? cast(scale, real) : single(real, 1);
  if (!zero)
    zero = single(integers, 0);
  else if (zero.dtype() != integers)
    zero = cast(zero, real);
  Shape shape =
      broadcastShapes(broadcastShapes(x.shape(), scale.shape()), zero.shape());
  llvm::SmallVector<mlir::Value> operands;
  for (Value operand : {x, scale, zero})
    operands.push_back(graph.unwrap(stretchFor(operand, shape)));
  return graph.wrap(graph.builder().makeAs<OpT>({result, {}}, operands[0],
                                                operands[1], operands[2]));
}

} // namespace

Value quantize(Value x, Value scale, Value zero, DType dtype) {
  DType real = x.dtype();
  if (real == DType::F32 && isQuantizable(dtype))
    return appendOp<QuantizeOp>(x, scale, zero, real, dtype, dtype);
  Value steps = apply(Function::Round, scale ? x / cast(scale, real) : x);
  return cast(zero ? steps + cast(zero, real) : steps, dtype);
}

Value dequantize(Value x, Value scale, Value zero, DType dtype) {
  if (isQuantizable(x.dtype()) && (dtype == DType::F32 || dtype == DType::I32))
    return appendOp<DequantizeOp>(x, scale, zero, dtype, x.dtype(), dtype);
  x = cast(x, dtype);
  if (zero)
    x = x - cast(zero, dtype);
  return scale ? x * cast(scale, dtype) : x;
}

} // namespace rlx
