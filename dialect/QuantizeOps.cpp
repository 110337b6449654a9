#include "dialect/QuantizeOps.h"
#include "dialect/ShapeRules.h"

namespace rlx {
namespace {

/// Checks the types that both ops share, and gives the result's shape.
template <typename OpT>
Shape quantizedShape(OpT op, DType integers) {
  if (!isQuantizable(integers))
    invalid("expected integers of at most 16 bits, found {0}", name(integers));
  DType scale = dtypeOf(op.getScale()), zero = dtypeOf(op.getZero());
  if (zero != integers && zero != scale)
    invalid("expected a zero point of {0} or {1}, found {2}", name(integers),
            name(scale), name(zero));
  return stretchTogether(
      stretchTogether(shapeOf(op.getInput()), shapeOf(op.getScale())),
      shapeOf(op.getZero()));
}

} // namespace

ResultTypes QuantizeOp::inferTypes(Conditions &) {
  DType real = commonDType({getInput(), getScale()}, Accepts::Anything);
  if (real != DType::F32)
    invalid("expected f32, found {0}", name(real));
  DType integers = dtypeOf(getResult());
  return {{integers, quantizedShape(*this, integers)}};
}

ResultTypes DequantizeOp::inferTypes(Conditions &) {
  DType real = dtypeOf(getScale());
  if (real != DType::F32 && real != DType::I32)
    invalid("expected a scale of f32 or i32, found {0}", name(real));
  return {{real, quantizedShape(*this, dtypeOf(getInput()))}};
}

} // namespace rlx
