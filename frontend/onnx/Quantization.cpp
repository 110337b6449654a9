// Linear quantization, and the products of quantized tensors.

#include "frontend/onnx/Quantization.h"

#include "frontend/onnx/Casts.h"

namespace rlx::importer {

using enum DType;

Value spread(Value parameter, Value x, int64_t axis) {
  if (product(parameter.shape()) == 1)
    return reshape(parameter, {});
  axis = normalizeAxis(axis, x.rank());
  if (parameter.rank() == 1)
    parameter = alignAt(parameter, axis, x.rank());
  return stretchFor(parameter, x.shape());
}

Value centered(Value x, Value zero, int64_t axis, DType dtype) {
  return dequantize(x, {}, zero ? spread(zero, x, axis) : zero, dtype);
}

Quantized quantizeDynamically(Value x) {
  auto extreme = [&](ReduceKind kind) {
    return reshape(reduce(x, kind, axisRange(0, x.rank())), {});
  };
  Value low = apply(Function::Minimum, extreme(ReduceKind::Min), 0);
  Value range = relu(extreme(ReduceKind::Max)) - low;
  Value scale = where(equal(range, 0), 1, range / 255);
  Value zero = quantize(-low, scale, {}, U8);
  return {quantize(x, scale, zero, U8), scale, zero};
}

Value realProduct(const Quantized &a, const Quantized &b, Value bias) {
  Value left = centered(a.steps, a.zero, -2);
  Value sums = matmul(left, centered(b.steps, b.zero, -1));
  Value factor = spread(widen(a.scale), sums, -1);
  factor = factor * spread(widen(b.scale), sums, -1);
  Value y = cast(sums, F32) * factor;
  return cast(bias ? y + stretchFor(widen(bias), y.shape()) : y,
              b.scale.dtype());
}

namespace {

/// The input and the parameters of QuantizeLinear or DequantizeLinear, in
/// shapes that broadcast. Whole blocks get an axis of their own.
class Blocks {
public:
  explicit Blocks(Node &node)
      : node(node), x(node.input(0)), axis(node.attr("axis", 1)),
        size(node.attr("block_size", 0)) {
    if (size <= 0 || product(node.input(1).shape()) == 1)
      return;
    axis = normalizeAxis(axis, x.rank());
    areWhole = x.dim(axis).isConstant() && x.dim(axis).value() % size == 0;
  }

  Value input() const { return areWhole ? split(x, size) : x; }

  /// Null if the node leaves the input out.
  Value parameter(size_t index) const {
    if (!node.has(index))
      return {};
    Value values = node.input(index);
    if (size <= 0 || product(values.shape()) == 1)
      return spread(values, x, axis);
    Dim count = ceilDiv(x.dim(axis), size), given = values.dim(axis);
    if (count.isConstant() && given.isConstant() && count != given)
      invalid("expected {0} blocks on axis {1}, found the shape {2}",
              count.str(), axis, str(values.shape()));
    if (areWhole)
      return stretchFor(split(values, 1), splitShape(x, size));
    return spread(select(values, axis, node.graph.arange(x.dim(axis)) / size),
                  x, axis);
  }

private:
  Shape splitShape(Value value, int64_t inner) const {
    return join({subShape(value.shape(), 0, axis),
                 {x.dim(axis) / size, inner},
                 subShape(value.shape(), axis + 1, value.rank())});
  }
  Value split(Value value, int64_t inner) const {
    return reshape(value, splitShape(value, inner));
  }

  Node &node;
  Value x;
  int64_t axis, size;
  bool areWhole = false;
};

/// Zero leaves the choice to the inputs.
DType chosenType(Node &node, const char *name, DType fallback) {
  return node.attr(name, 0) == 0 ? fallback
                                 : node.findType(name).value_or(fallback);
}

Value quantizeLinear(Node &node) {
  DType scale = node.input(1).dtype();
  DType precision = chosenType(node, "precision",
                               scale == F16 || scale == BF16 ? scale : F32);
  DType dtype = chosenType(node, "output_dtype",
                           node.has(2) ? node.input(2).dtype() : U8);
  bool saturates = node.flag("saturate", true);
  Blocks blocks(node);
  Value x = cast(blocks.input(), precision);
  Value step = cast(blocks.parameter(1), precision), zero = blocks.parameter(2);
  Shape shape = node.input(0).shape();
  if (precision == F32 && !isFloat(dtype))
    return reshape(quantize(x, step, zero, dtype), shape);
  Value steps = widen(x / step);
  if (!isFloat(dtype))
    return reshape(quantize(steps, {}, zero, dtype), shape);
  if (zero)
    steps = steps + cast(zero, steps.dtype());
  return reshape(convert(steps, dtype, saturates), shape);
}

Value dequantizeLinear(Node &node) {
  DType dtype = chosenType(node, "output_dtype", node.input(1).dtype());
  Blocks blocks(node);
  Value x = blocks.input(), zero = blocks.parameter(2);
  Value y = dequantize(x, blocks.parameter(1), zero);
  return cast(reshape(y, node.input(0).shape()), dtype);
}

Results dynamicQuantizeLinear(Node &node) {
  auto [steps, scale, zero] = quantizeDynamically(node.input(0));
  return {steps, scale, zero};
}

Value operand(Node &node, size_t input, size_t zero, int64_t axis) {
  return centered(node.input(input), node.optionalInput(zero), axis);
}

/// Inputs 1 and 4 are the operands' scales, and 6 and 7 describe the result.
Value requantize(Node &node, Value sums, int64_t leftAxis, int64_t rightAxis) {
  auto along = [&](size_t index, int64_t axis) {
    return spread(node.input(index), sums, axis);
  };
  Value factor = along(1, leftAxis) * along(4, rightAxis) / along(6, leftAxis);
  Value steps = cast(sums, F32) * widen(factor), zero = along(7, leftAxis);
  if (isFloat(zero.dtype()))
    return convert(steps + cast(zero, F32), zero.dtype(), /*saturates=*/true);
  return quantize(steps, {}, zero, zero.dtype());
}

Value matMulInteger(Node &node) {
  return matmul(operand(node, 0, 2, -2), operand(node, 1, 3, -1));
}

Value qLinearMatMul(Node &node) {
  bool hasFloats =
      isFloat(node.input(0).dtype()) || isFloat(node.input(3).dtype());
  auto matrix = [&](size_t index, int64_t axis) {
    return centered(node.input(index), node.optionalInput(index + 2), axis,
                    hasFloats ? F32 : I32);
  };
  Value a = matrix(0, -2), b = matrix(3, -1);
  return requantize(node, matmul(a, b), -2, -1);
}

Value convInteger(Node &node) {
  return convolve(node, operand(node, 0, 2, 1), operand(node, 1, 3, 0), {});
}

Value qLinearConv(Node &node) {
  Value sums = convolve(node, operand(node, 0, 2, 1), operand(node, 3, 5, 0),
                        node.optionalInput(8));
  return requantize(node, sums, 1, 1);
}

} // namespace

std::vector<Handler> quantizationHandlers() {
  return {
      {"ConvInteger", convInteger},
      {"DequantizeLinear", dequantizeLinear},
      {"DynamicQuantizeLinear", dynamicQuantizeLinear},
      {"MatMulInteger", matMulInteger},
      {"QLinearConv", qLinearConv},
      {"QLinearMatMul", qLinearMatMul},
      {"QuantizeLinear", quantizeLinear},
      {"com.microsoft.DequantizeLinear", dequantizeLinear},
      {"com.microsoft.QuantizeLinear", quantizeLinear},
  };
}

} // namespace rlx::importer
