// The 8-bit ops that ONNX Runtime's quantizer adds to ONNX's own.

#include "frontend/onnx/Activations.h"
#include "frontend/onnx/Quantization.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {
namespace {

using enum DType;

/// A scale or a zero point for a whole tensor.
Value single(Node &node, size_t index) {
  Value parameter = node.input(index);
  if (product(parameter.shape()) != 1)
    invalid("expected one element in input {0}, found {1}", index,
            parameter.type().str());
  return reshape(parameter, {});
}

Value zeroPoint(Node &node, size_t index) {
  return node.has(index) ? single(node, index) : Value();
}

/// The values of input `index`, whose scale and zero point are the next two.
Value real(Node &node, size_t index) {
  Value scale = single(node, index + 1), zero = zeroPoint(node, index + 2);
  return dequantize(node.input(index), scale, zero);
}

/// `y` by the scale at `index` and the zero point after it, in the type of the
/// input `like`.
Value quantized(Node &node, Value y, size_t index, size_t like = 0) {
  Value scale = single(node, index), zero = zeroPoint(node, index + 1);
  return quantize(y, scale, zero, node.input(like).dtype());
}

auto unary(Value (*formula)(Node &, Value)) {
  return [=](Node &node) {
    return quantized(node, formula(node, real(node, 0)), 3);
  };
}

auto binary(Function function) {
  return [=](Node &node) {
    Value a = real(node, 0), b = real(node, 3);
    return quantized(node, apply(function, a, b), 6);
  };
}

auto pooled(Value (*formula)(Node &, Value)) {
  return [=](Node &node) {
    Value x = real(node, 0);
    Value y = node.flag("channels_last")
                  ? moveAxis(formula(node, moveAxis(x, -1, 1)), 1, -1)
                  : formula(node, x);
    return quantized(node, y, 3);
  };
}

Value globalMean(Node &, Value x) {
  return reduce(x, ReduceKind::Mean, spatialAxes(x));
}

Value sigmoidOp(Node &, Value x) { return sigmoid(x); }

Value softmaxOp(Node &node, Value x) {
  bool merges = node.attr<int64_t>("opset") < 13;
  int64_t axis = normalizeAxis(node.attr("axis", -1), x.rank());
  return reshape(softmax(merges ? mergeFrom(x, axis) : x, axis), x.shape());
}

Value concat(Node &node) {
  std::vector<Value> parts{real(node, 2)};
  for (size_t index = 5; node.has(index); index += 3)
    parts.push_back(real(node, index));
  return quantized(node, cat(parts, node.attr<int64_t>("axis")), 0, 2);
}

Value whereOp(Node &node) {
  Value ifTrue = real(node, 1), ifFalse = real(node, 4);
  return quantized(node, where(node.input(0), ifTrue, ifFalse), 7, 1);
}

Value gemm(Node &node) {
  auto matrix = [&](size_t index, const char *transposed, int64_t axis) {
    Value x = inputOfRank(node, index, 2);
    return centered(node.flag(transposed) ? permute(x, {1, 0}) : x,
                    node.optionalInput(index + 2), axis);
  };
  Value a = matrix(0, "transA", 0), b = matrix(3, "transB", 1);
  Value sums = matmul(a, b);
  if (node.has(6))
    sums = sums + stretchFor(node.input(6), sums.shape());
  Value factor = scaled(single(node, 1), node.attr("alpha", 1.0));
  factor = factor * spread(node.input(4), sums, 1);
  if (!node.has(7))
    return cast(sums, F32) * factor;
  factor = factor / single(node, 7);
  return quantize(cast(sums, F32) * factor, {}, single(node, 8),
                  node.input(8).dtype());
}

Value dynamicQuantizeMatMul(Node &node) {
  return realProduct(quantizeDynamically(node.input(0)),
                     {node.input(1), node.input(2), node.optionalInput(3)},
                     node.optionalInput(4));
}

Value matMulIntegerToFloat(Node &node) {
  return realProduct({node.input(0), node.input(2), zeroPoint(node, 4)},
                     {node.input(1), node.input(3), node.optionalInput(5)},
                     node.optionalInput(6));
}

} // namespace

std::vector<Handler> microsoftQuantizationHandlers() {
  return {
      {"com.microsoft.DynamicQuantizeMatMul", dynamicQuantizeMatMul},
      {"com.microsoft.MatMulIntegerToFloat", matMulIntegerToFloat},
      {"com.microsoft.QGemm", gemm},
      {"com.microsoft.QLinearAdd", binary(Function::Add)},
      {"com.microsoft.QLinearAveragePool", pooled(averagePool)},
      {"com.microsoft.QLinearConcat", concat},
      {"com.microsoft.QLinearGlobalAveragePool", pooled(globalMean)},
      {"com.microsoft.QLinearLeakyRelu", unary(leakyRelu)},
      {"com.microsoft.QLinearMul", binary(Function::Mul)},
      {"com.microsoft.QLinearSigmoid", unary(sigmoidOp)},
      {"com.microsoft.QLinearSoftmax", unary(softmaxOp)},
      {"com.microsoft.QLinearWhere", whereOp},
  };
}

} // namespace rlx::importer
