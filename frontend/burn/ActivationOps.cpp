// Burn's activation functions.

#include "frontend/burn/Operation.h"

namespace rlx::importer::burn {
namespace {

Value leakyRelu(Operation &op) {
  Value x = op["lhs"];
  return where(x < 0, x * op.scalar("rhs", x.dtype()), x);
}

Value prelu(Operation &op) {
  auto [x, slope] = operandsOf(op);
  return where(x < 0, x * slope, x);
}

Value hardSigmoid(Operation &op) {
  Value input = op["tensor"], x = widen(input);
  Value line = x * op.scalar("alpha", x.dtype()) + op.scalar("beta", x.dtype());
  return cast(clamp(line, 0, 1), input.dtype());
}

/// In a form whose exponential cannot overflow.
Value logSigmoid(Operation &op) {
  Value input = op["input"], x = widen(input);
  Value tail = apply(Function::Log1p, exp(-abs(x)));
  return cast(apply(Function::Minimum, x, 0) - tail, input.dtype());
}

Value logSoftmax(Value input, int64_t axis) {
  Value x = widen(input), shifted = x - reduce(x, ReduceKind::Max, {axis});
  Value total = reduce(exp(shifted), ReduceKind::Sum, {axis});
  return cast(shifted - log(total), input.dtype());
}

Value softmin(Value x, int64_t axis) { return softmax(-x, axis); }

auto alongAxis(Value (*function)(Value, int64_t)) {
  return [=](Operation &op) {
    Value x = op["input"];
    return function(x, op.axis("axis", x));
  };
}

} // namespace

Handlers activationHandlers() {
  return {
      {"Gelu", unary(Function::Gelu)},
      {"HardSigmoid", hardSigmoid},
      {"LeakyRelu", leakyRelu},
      {"LogSigmoid", logSigmoid},
      {"LogSoftmax", alongAxis(logSoftmax)},
      {"PRelu", prelu},
      {"Relu", [](Operation &op) { return relu(op["input"]); }},
      {"Sigmoid", unary(Function::Sigmoid)},
      {"Softmax", alongAxis(softmax)},
      {"Softmin", alongAxis(softmin)},
  };
}

} // namespace rlx::importer::burn
