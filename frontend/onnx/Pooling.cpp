// Pools, and the way back from a max pool.

#include "builder/Serial.h"
#include "builder/compose/Compositions.h"
#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Windows.h"

namespace rlx::importer {
namespace {

Window poolWindow(Node &node, Value x) {
  return readWindow(node, x, node.attr<Ints>("kernel_shape"));
}

/// With automatic padding, the spec's sizes are the same in both modes.
bool ceilMode(Node &node) {
  return node.flag("ceil_mode") && readAutoPad(node) == "NOTSET";
}

Value toColumnMajor(Node &node, Value position, const Shape &shape) {
  Value result;
  for (const Dim &dim : llvm::reverse(shape)) {
    Operand size = node.operand(dim);
    Value index = apply(Function::Rem, position, size);
    result = result ? result * size + index : index;
    position = position / size;
  }
  return result;
}

Results maxPool(Node &node) {
  Value x = node.input(0);
  Window window = poolWindow(node, x);
  Value y = pool(x, PoolKind::Max, window, ceilMode(node));
  bool columnMajor = node.flag("storage_order");
  if (!node.wants(1))
    return y;
  Shape plane = subShape(x.shape(), 2, x.rank());
  Value position = findMaxima(node, x, y, window);
  if (columnMajor)
    position = toColumnMajor(node, position, plane);
  Value planes = reshape(node.graph.arange(x.dim(0) * x.dim(1)),
                         join({{x.dim(0), x.dim(1)}, Shape(plane.size(), 1)}));
  return {y, position + planes * node.operand(product(plane))};
}

Value averagePoolOp(Node &node) { return averagePool(node, node.input(0)); }

double readPower(Node &node) {
  return node.opset < 2 ? node.attr("p", 2.0)
                        : static_cast<double>(node.attr("p", 2));
}

Value lpPool(Node &node) {
  Value x = node.input(0);
  double p = readPower(node);
  Window window = poolWindow(node, x);
  // With padding under all of the last window, each mean has the same divisor.
  for (int64_t axis = 0; ceilMode(node) && axis < x.rank() - 2; ++axis) {
    Dim size = x.dim(axis + 2);
    Dim last = (window.positions(axis, size, true) - 1) * window.strides[axis];
    window.padAfter[axis] =
        max(last + window.span(axis) - size - window.padBefore[axis], 0);
  }
  Value mean = pool(pow(abs(widen(x)), p), PoolKind::Mean, window,
                    /*ceilMode=*/false, /*countIncludePad=*/true);
  return cast(pow(mean * llvm::product_of(window.kernel, 1.0), 1 / p),
              x.dtype());
}

auto globalPool(ReduceKind kind) {
  return [=](Node &node) {
    return reduce(node.input(0), kind, spatialAxes(node.input(0)));
  };
}

Value globalLpPool(Node &node) {
  Value x = node.input(0);
  double p = readPower(node);
  Value sum = reduce(pow(abs(widen(x)), p), ReduceKind::Sum, spatialAxes(x));
  return cast(pow(sum, 1 / p), x.dtype());
}

Value maxUnpool(Node &node) {
  Value x = node.input(0);
  Window window =
      readExplicitWindow(node, node.attr<Ints>("kernel_shape"), x.rank() - 2);
  Shape shape = x.shape();
  for (size_t axis = 0; axis < window.rank(); ++axis)
    shape[axis + 2] = (shape[axis + 2] - 1) * window.strides[axis] +
                      window.span(axis) - window.padBefore[axis] -
                      window.padAfter[axis];
  Value zeros = node.graph.full({x.dtype(), {product(shape)}}, 0);
  Value y = reshape(
      scatter(zeros, 0, mergeFrom(node.input(1), 0), mergeFrom(x, 0)), shape);
  if (!node.has(2))
    return y;
  // As in ONNX's own tests, the indices count in the shape before it grows.
  Shape growth = inputSizes(node, 2, x.rank());
  for (auto [added, size] : llvm::zip(growth, shape))
    added = added - size;
  return pad(y, Shape(x.rank(), 0), growth);
}

} // namespace

Value averagePool(Node &node, Value x) {
  return pool(x, PoolKind::Mean, poolWindow(node, x), ceilMode(node),
              node.flag("count_include_pad"));
}

std::vector<Handler> poolHandlers() {
  return {
      {"AveragePool", averagePoolOp},
      {"GlobalAveragePool", globalPool(ReduceKind::Mean)},
      {"GlobalLpPool", globalLpPool},
      {"GlobalMaxPool", globalPool(ReduceKind::Max)},
      {"LpPool", lpPool},
      {"MaxPool", maxPool},
      {"MaxUnpool", maxUnpool},
  };
}

} // namespace rlx::importer
