// Convolution and matrix products.

#include "frontend/onnx/Handlers.h"
#include "frontend/onnx/Windows.h"

namespace rlx::importer {
namespace {

Value convOp(Node &node) {
  return convolve(node, node.input(0), node.input(1), node.optionalInput(2));
}

Value gemm(Node &node) {
  auto matrix = [&](size_t index, const char *transposed) {
    Value x = node.input(index);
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
  };
}

} // namespace rlx::importer
