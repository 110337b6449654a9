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

using Activation = std::function<Value(Value)>;
/// Gives an activation's parameter, or else `fallback`.
using Parameter = llvm::function_ref<double(double fallback)>;

/// The activation of the op that has this name, in any letter case. It asks
/// only for the parameters that it has, and for `alpha` first.
Activation namedActivation(const std::string &spelling, Parameter alpha,
                           Parameter beta);

/// Hands out the entries of a list attribute, one for each call.
inline auto listedParameters(Node &node, const char *name) {
  using List = std::vector<float>;
  return [list = node.find<List>(name).value_or(List()),
          next = size_t{0}](double fallback) mutable -> double {
    return next < list.size() ? list[next++] : fallback;
  };
}

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_ACTIVATIONS_H
