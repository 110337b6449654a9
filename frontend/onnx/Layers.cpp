// Convolution and matrix products.

#include "frontend/onnx/Activations.h"
#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Windows.h"

namespace rlx::importer {
namespace {

Value convOp(Node &node) {
  return convolve(node, node.input(0), node.input(1), node.optionalInput(2));
}

Value gemm(Node &node) {
  auto matrix = [&](size_t index, const char *transposed) {
    Value x = node.input(index);
    // ONNX Runtime takes a vector for one row, which PyTorch's squeeze needs.
    if (index == 0 && x.rank() == 1)
      x = alignAt(x, 1, 2);
    if (x.rank() != 2)
      invalid("expected a matrix as input {0}, found {1}", index,
              x.type().str());
    return node.flag(transposed) ? permute(x, {1, 0}) : x;
  };
  if (node.opset < 7)
    node.ignore("broadcast");
  Value a = matrix(0, "transA"), b = matrix(1, "transB");
  Value y = scaled(matmul(a, b), node.attr("alpha", 1.0));
  Value c = node.optionalInput(2);
  double beta = node.attr("beta", 1.0);
  return c && beta != 0 ? y + stretchFor(scaled(c, beta), y.shape()) : y;
}

Value matMul(Node &node) { return matmul(node.input(0), node.input(1)); }

/// Applies the activation that the node names, if it names one.
Value activated(Node &node, Value x, Parameter alpha, Parameter beta) {
  std::string name = node.find<std::string>("activation").value_or("");
  if (name.empty())
    return x;
  return cast(namedActivation(name, alpha, beta)(widen(x)), x.dtype());
}

Value fusedConv(Node &node) {
  Value y = convOp(node);
  if (node.has(3))
    y = y + stretchFor(node.input(3), y.shape());
  auto parameters = listedParameters(node, "activation_params");
  return activated(node, y, parameters, parameters);
}

Value fusedGemm(Node &node) {
  std::optional<double> alpha = node.find<double>("activation_alpha"),
                        beta = node.find<double>("activation_beta"),
                        gamma = node.find<double>("activation_gamma");
  auto first = [&](double fallback) { return alpha.value_or(fallback); };
  auto second = [&](double fallback) {
    return beta.value_or(gamma.value_or(fallback));
  };
  return activated(node, gemm(node), first, second);
}

/// The weights have their channels last too.
Value channelsLastConv(Node &node) {
  Value x = moveAxis(node.input(0), -1, 1);
  Value weights = moveAxis(node.input(1), -1, 1);
  return moveAxis(convolve(node, x, weights, node.optionalInput(2)), 1, -1);
}

} // namespace

Value convolve(Node &node, Value x, Value weights, Value bias) {
  return conv(x, weights, bias, readWindow(node, x, readKernel(node, weights)),
              node.attr("group", 1));
}

std::vector<Handler> layerHandlers() {
  return {
      {"Conv", convOp},
      {"Gemm", gemm},
      {"MatMul", matMul},
      {"com.microsoft.FusedConv", fusedConv},
      {"com.microsoft.FusedGemm", fusedGemm},
      {"com.microsoft.NhwcConv", channelsLastConv},
  };
}

} // namespace rlx::importer
