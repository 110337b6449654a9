// Pools, and the way back from a max pool.

#include "builder/Serial.h"
#include "builder/compose/Compositions.h"
#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Windows.h"

namespace rlx::importer {
namespace {

/// With padding to the same size, that is the size in both modes.
bool ceilMode(Node &node) {
  return node.flag("ceil_mode") && !readAutoPad(node).starts_with("SAME");
}

/// A pool's window, and whether it has any position. ONNX Runtime rounds their
/// count toward zero, so a window that is a little too long for the input has
/// one, and covers what there is.
struct Pooling {
  Pooling(Node &node, Value x)
      : window(readWindow(node, x, node.attr<Ints>("kernel_shape"))),
        ceil(ceilMode(node)), shape(x.shape()) {
    for (size_t axis = 0; axis < window.rank(); ++axis) {
      Dim &size = shape[axis + 2];
      Dim count = window.positions(axis, size, ceil);
      Dim padded = size + window.padBefore[axis] + window.padAfter[axis];
      if (node.bets.isNonNegative(count - 1, "the window fits in the input")) {
        size = count;
        continue;
      }
      int64_t length =
          node.bets.settle(padded, 0, [](int64_t value) -> std::string {
            return llvm::formatv("the padded input has the size {0}", value);
          });
      size = (length - window.span(axis).value()) / window.strides[axis] + 1;
      if (size.value() < 0 || length == 0)
        invalid("the window does not fit in the padded input");
      window.kernel[axis] = (length - 1) / window.dilations[axis] + 1;
    }
  }

  Value apply(Value x, PoolKind kind, bool countsPadding = false) const {
    if (llvm::is_contained(llvm::drop_begin(shape, 2), 0))
      return reshape(slice(x, 0, 0, 0), shape);
    return pool(x, kind, window, ceil, countsPadding);
  }

  Window window;
  bool ceil;
  /// The result's.
  Shape shape;
};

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
  Pooling pooling(node, x);
  Value y = pooling.apply(x, PoolKind::Max);
  bool columnMajor = node.flag("storage_order");
  if (!node.wants(1))
    return y;
  Shape plane = subShape(x.shape(), 2, x.rank());
  Value position = findMaxima(node, x, y, pooling.window);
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
  Pooling pooling(node, x);
  Window &window = pooling.window;
  // With padding under all of the last window, each mean has the same divisor.
  for (int64_t axis = 0; pooling.ceil && axis < x.rank() - 2; ++axis) {
    Dim size = x.dim(axis + 2);
    Dim last = (window.positions(axis, size, true) - 1) * window.strides[axis];
    window.padAfter[axis] =
        max(last + window.span(axis) - size - window.padBefore[axis], 0);
  }
  pooling.ceil = false;
  Value mean = pooling.apply(pow(abs(widen(x)), p), PoolKind::Mean,
                             /*countsPadding=*/true);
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
  Value places = node.input(1);
  if (!node.has(2))
    checkedIndices(node, places, product(shape), /*fromEnd=*/false);
  Value y =
      reshape(scatter(zeros, 0, mergeFrom(places, 0), mergeFrom(x, 0)), shape);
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
  return Pooling(node, x).apply(x, PoolKind::Mean,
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
