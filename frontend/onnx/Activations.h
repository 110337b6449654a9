// The activations that several ops share.

#ifndef RLX_FRONTEND_ONNX_ACTIVATIONS_H
#define RLX_FRONTEND_ONNX_ACTIVATIONS_H

#include "frontend/onnx/Handlers.h"

#include <numbers>

namespace rlx::importer {

inline Value sigmoid(Value x) { return apply(Function::Sigmoid, x); }

inline Value leakyRelu(Node &node, Value x) {
  return where(x < 0, x * node.attr("alpha", 0.01), x);
}

inline Value tanhGelu(Value x) {
  Value inner = (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi);
  return x * 0.5 * (tanh(inner) + 1);
}

/// log(exp(x) + 1), in a form that does not overflow.
inline Value softplus(Value x) {
  return relu(x) + apply(Function::Log1p, exp(-abs(x)));
}

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_ACTIVATIONS_H
