// Convolution, pooling and matrix products.

#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

Window readWindow(Node &node, Value x, const Ints &kernel) {
  auto list = [&](const char *name) {
    return node.find<Ints>(name).value_or(Ints());
  };
  int64_t rank = x.rank() - 2;
  Window window{kernel, list("strides"), list("dilations")};
  Ints pads = list("pads");
  if (!pads.empty() && std::ssize(pads) != 2 * rank)
    invalid("expected {0} entries in attribute 'pads', found {1}", 2 * rank,
            pads.size());
  std::string mode =
      node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode == "NOTSET" && !pads.empty()) {
    window.padBefore.assign(pads.begin(), pads.begin() + rank);
    window.padAfter.assign(pads.begin() + rank, pads.end());
  }
  window = completeWindow(window, rank);
  if (!mode.starts_with("SAME"))
    return window;

  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim size = x.dim(axis + 2), stride = window.strides[axis];
    Dim lastStart = (ceilDiv(size, stride) - 1) * stride;
    Dim total = max(lastStart + window.span(axis) - size, 0);
    window.padBefore[axis] = (mode == "SAME_UPPER" ? total : total + 1) / 2;
    window.padAfter[axis] = total - window.padBefore[axis];
  }
  return window;
}

Value convOp(Node &node) {
  Value x = node.input(0), weights = node.input(1);
  std::optional<Ints> kernel = node.find<Ints>("kernel_shape");
  if (!kernel)
    kernel = staticSizes(subShape(weights.shape(), 2, weights.rank()));
  return conv(x, weights, node.optionalInput(2), readWindow(node, x, *kernel),
              node.attr("group", 1));
}

Value slidePool(Node &node, Value x, PoolKind kind, bool countIncludePad) {
  // With automatic padding, the spec's sizes are the same in both modes.
  bool ceilMode =
      node.flag("ceil_mode") &&
      node.find<std::string>("auto_pad").value_or("NOTSET") == "NOTSET";
  return pool(x, kind, readWindow(node, x, node.attr<Ints>("kernel_shape")),
              ceilMode, countIncludePad);
}

Value maxPool(Node &node) {
  if (node.wants(1))
    unsupported("the output of indices is not supported");
  node.ignore("storage_order");
  return slidePool(node, node.input(0), PoolKind::Max, false);
}

Value averagePool(Node &node) {
  return slidePool(node, node.input(0), PoolKind::Mean,
                   node.flag("count_include_pad"));
}

auto globalPool(ReduceKind kind) {
  return [=](Node &node) {
    return reduce(node.input(0), kind, spatialAxes(node.input(0)));
  };
}

Value globalLpPool(Node &node) {
  Value x = node.input(0);
  double p = node.opset < 2 ? node.attr("p", 2.0)
                            : static_cast<double>(node.attr("p", 2));
  Value sum = reduce(pow(abs(widen(x)), p), ReduceKind::Sum, spatialAxes(x));
  return cast(pow(sum, 1 / p), x.dtype());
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

std::vector<Handler> layerHandlers() {
  return {
      {"AveragePool", averagePool},
      {"Conv", convOp},
      {"Gemm", gemm},
      {"GlobalAveragePool", globalPool(ReduceKind::Mean)},
      {"GlobalLpPool", globalLpPool},
      {"GlobalMaxPool", globalPool(ReduceKind::Max)},
      {"MatMul", matMul},
      {"MaxPool", maxPool},
  };
}

} // namespace rlx::importer
