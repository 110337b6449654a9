#include "passes/target/UnsignedBytes.h"
#include "builder/Serial.h"
#include "passes/Rewriting.h"

namespace rlx {

Value flipSign(Value bytes) {
  if (bytes.dtype() == DType::U8)
    return bitcast(apply(Function::Xor, bytes, 128), DType::I8);
  return apply(Function::Xor, bitcast(bytes, DType::U8), 128);
}

Value toUnsigned(Value bytes) {
  return bytes.dtype() == DType::U8 ? bytes : flipSign(bytes);
}

Value unsignedBytes(Before &b, QuantizedActivations activations) {
  mlir::Value bytes = unwrap(toUnsigned(b(activations.op.getInput())));
  mlir::OpBuilder builder = b.builder().builder;
  for (mlir::Operation *move : activations.moves)
    bytes = reapply(builder, move, bytes);
  return b(bytes);
}

std::optional<double> unsignedZero(QuantizedActivations activations) {
  if (!activations.zero)
    return std::nullopt;
  return *activations.zero + unsignedShift(dtypeOf(activations.op.getInput()));
}

} // namespace rlx
