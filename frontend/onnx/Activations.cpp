#include "frontend/onnx/Activations.h"

namespace rlx::importer {
namespace {

/// A handler for a formula in the node's first input.
auto formula(Value (*function)(Node &, Value)) {
  return [=](Node &node) {
    Value x = node.input(0);
    return cast(function(node, asFloat(x)), x.dtype());
  };
}

Value exponentialUnit(Value x, Value exponent, double alpha) {
  return where(x < 0, scaled(exp(exponent) - 1, alpha), x);
}

Value elu(Node &node, Value x) {
  return exponentialUnit(x, x, node.attr("alpha", 1.0));
}

Value celu(Node &node, Value x) {
  double alpha = node.attr("alpha", 1.0);
  return exponentialUnit(x, x / alpha, alpha);
}

constexpr double seluAlpha = 1.67326324, seluGamma = 1.05070099;

Value selu(Node &node, Value x) {
  bool isOld = node.opset < 6;
  return exponentialUnit(x, x, node.attr("alpha", isOld ? 1.6732 : seluAlpha)) *
         node.attr("gamma", isOld ? 1.0507 : seluGamma);
}

Value gelu(Node &node, Value x) {
  if (node.choice("approximate", {"none", "tanh"}) == "none")
    return apply(Function::Gelu, x);
  return tanhGelu(x);
}

Value hardSigmoid(Node &node, Value x) {
  return clamp(x * node.attr("alpha", 0.2) + node.attr("beta", 0.5), 0, 1);
}

Value hardSwish(Value x) { return x * clamp(x * (1.0 / 6) + 0.5, 0, 1); }

Value hardSwishOp(Node &, Value x) { return hardSwish(x); }

Value softplusOp(Node &, Value x) { return softplus(x); }

Value mish(Node &, Value x) { return x * tanh(softplus(x)); }

Value softsign(Node &, Value x) { return x / (abs(x) + 1); }

Value swish(Node &node, Value x) {
  return x * sigmoid(scaled(x, node.attr("alpha", 1.0)));
}

Value shrink(Node &node, Value x) {
  double bias = node.attr("bias", 0.0), lambda = node.attr("lambd", 0.5);
  return where(x < -lambda, x + bias, where(x > lambda, x - bias, 0));
}

Value thresholdedRelu(Node &node, Value x) {
  return where(x > node.attr("alpha", 1.0), x, 0);
}

Value prelu(Node &node) {
  Value x = node.input(0), slope = node.input(1);
  // Until opset 7, a vector of slopes went with the channels.
  if (node.opset < 7 && slope.rank() == 1 && x.rank() > 1)
    slope = alignAt(slope, 1, x.rank());
  return where(x < 0, x * slope, x);
}

} // namespace

Activation namedActivation(const std::string &spelling, Parameter alpha,
                           Parameter beta) {
  std::string name = llvm::StringRef(spelling).lower();
  if (name == "sigmoid")
    return sigmoid;
  if (name == "tanh")
    return tanh;
  if (name == "relu")
    return relu;
  if (name == "softplus")
    return softplus;
  if (name == "hardswish")
    return hardSwish;
  if (name == "softsign")
    return [](Value x) { return x / (abs(x) + 1); };
  if (name == "affine")
    return [a = alpha(1), b = beta(0)](Value x) { return x * a + b; };
  if (name == "scaledtanh")
    return [a = alpha(1), b = beta(1)](Value x) { return tanh(x * b) * a; };
  if (name == "parametricsoftplus")
    return [a = alpha(1), b = beta(1)](Value x) { return softplus(x * b) * a; };
  if (name == "hardsigmoid")
    return [a = alpha(0.2), b = beta(0.5)](Value x) {
      return clamp(x * a + b, 0, 1);
    };
  if (name == "clip")
    return [low = alpha(-HUGE_VAL), high = beta(HUGE_VAL)](Value x) {
      return clamp(x, low, high);
    };
  if (name == "leakyrelu")
    return [a = alpha(0.01)](Value x) { return where(x < 0, x * a, x); };
  if (name == "thresholdedrelu")
    return [a = alpha(1)](Value x) { return where(x > a, x, 0); };
  if (name == "elu")
    return [a = alpha(1)](Value x) { return exponentialUnit(x, x, a); };
  if (name == "celu")
    return [a = alpha(1)](Value x) { return exponentialUnit(x, x / a, a); };
  if (name == "selu")
    return [a = alpha(seluAlpha), gamma = beta(seluGamma)](Value x) {
      return exponentialUnit(x, x, a) * gamma;
    };
  invalid("the activation '{0}' is unknown", spelling);
}

std::vector<Handler> activationHandlers() {
  return {
      {"Celu", formula(celu)},
      {"Elu", formula(elu)},
      {"Gelu", formula(gelu)},
      {"HardSigmoid", formula(hardSigmoid)},
      {"HardSwish", formula(hardSwishOp)},
      {"LeakyRelu", formula(leakyRelu)},
      {"Mish", formula(mish)},
      {"PRelu", prelu},
      {"Relu", [](Node &node) { return relu(node.input(0)); }},
      {"Selu", formula(selu)},
      {"Shrink", formula(shrink)},
      {"Softplus", formula(softplusOp)},
      {"Softsign", formula(softsign)},
      {"Swish", formula(swish)},
      {"ThresholdedRelu", formula(thresholdedRelu)},
  };
}

} // namespace rlx::importer
