// Linear quantization, and the products of quantized tensors.

#include "frontend/onnx/Casts.h"
#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

using enum DType;

/// Lines a scale or a zero point up with `x`. It has one entry, one for each
/// position on `axis`, or one for each `block` positions.
Value spread(Node &node, Value parameter, Value x, int64_t axis,
             int64_t block = 0) {
  if (product(parameter.shape()) == 1)
    return reshape(parameter, {});
  axis = normalizeAxis(axis, x.rank());
  if (block > 0) {
    Dim blocks = ceilDiv(x.dim(axis), block), given = parameter.dim(axis);
    if (blocks.isConstant() && given.isConstant() && blocks != given)
      invalid("expected {0} blocks on axis {1}, found the shape {2}",
              blocks.str(), axis, str(parameter.shape()));
    parameter = select(parameter, axis, node.graph.arange(x.dim(axis)) / block);
  } else if (parameter.rank() == 1) {
    parameter = alignAt(parameter, axis, x.rank());
  }
  return stretchFor(parameter, x.shape());
}

/// A parameter of QuantizeLinear or DequantizeLinear, as `dtype`.
Value parameter(Node &node, size_t index, DType dtype) {
  return spread(node, cast(node.input(index), dtype), node.input(0),
                node.attr("axis", 1), node.attr("block_size", 0));
}

/// Zero leaves the choice to the inputs.
DType chosenType(Node &node, const char *name, DType fallback) {
  return node.attr(name, 0) == 0 ? fallback
                                 : node.findType(name).value_or(fallback);
}

/// Rounds and saturates `steps`, which is in units of the scale.
Value toInteger(Value steps, Value zero, DType dtype) {
  steps = apply(Function::Round, steps);
  return cast(zero ? steps + cast(zero, steps.dtype()) : steps, dtype);
}

Value quantizeLinear(Node &node) {
  DType scale = node.input(1).dtype();
  DType precision = chosenType(node, "precision",
                               scale == F16 || scale == BF16 ? scale : F32);
  DType dtype = chosenType(node, "output_dtype",
                           node.has(2) ? node.input(2).dtype() : U8);
  bool saturates = node.flag("saturate", true);
  Value steps =
      widen(cast(node.input(0), precision) / parameter(node, 1, precision));
  Value zero = node.has(2) ? parameter(node, 2, steps.dtype()) : Value();
  return isFloat(dtype) ? convert(zero ? steps + zero : steps, dtype, saturates)
                        : toInteger(steps, zero, dtype);
}

Value dequantizeLinear(Node &node) {
  Value x = cast(node.input(0), F32);
  if (node.has(2))
    x = x - parameter(node, 2, F32);
  return cast(x * parameter(node, 1, F32),
              chosenType(node, "output_dtype", node.input(1).dtype()));
}

Results dynamicQuantizeLinear(Node &node) {
  Value x = node.input(0);
  auto extreme = [&](ReduceKind kind) {
    return reshape(reduce(x, kind, axisRange(0, x.rank())), {});
  };
  Value low = apply(Function::Minimum, extreme(ReduceKind::Min), 0);
  Value range = relu(extreme(ReduceKind::Max)) - low;
  Value scale = where(equal(range, 0), 1, range / 255);
  Value zero = toInteger(-low / scale, {}, U8);
  return {toInteger(x / scale, zero, U8), scale, zero};
}

/// An input less its zero point, which may vary along `axis`.
Value centered(Node &node, size_t input, size_t zero, int64_t axis) {
  Value x = cast(node.input(input), I32);
  return node.has(zero) ? x - spread(node, cast(node.input(zero), I32), x, axis)
                        : x;
}

/// Inputs 1 and 4 are the operands' scales, and 6 and 7 describe the result.
Value requantize(Node &node, Value sums, int64_t leftAxis, int64_t rightAxis) {
  auto along = [&](size_t index, int64_t axis) {
    return spread(node, node.input(index), sums, axis);
  };
  Value factor = along(1, leftAxis) * along(4, rightAxis) / along(6, leftAxis);
  return toInteger(cast(sums, F32) * widen(factor), along(7, leftAxis),
                   node.input(7).dtype());
}

Value matMulInteger(Node &node) {
  return matmul(centered(node, 0, 2, -2), centered(node, 1, 3, -1));
}

Value qLinearMatMul(Node &node) {
  Value sums = matmul(centered(node, 0, 2, -2), centered(node, 3, 5, -1));
  return requantize(node, sums, -2, -1);
}

Value convInteger(Node &node) {
  return convolve(node, centered(node, 0, 2, 1), centered(node, 1, 3, 0), {});
}

Value qLinearConv(Node &node) {
  Value sums = convolve(node, centered(node, 0, 2, 1), centered(node, 3, 5, 0),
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
  };
}

} // namespace rlx::importer
