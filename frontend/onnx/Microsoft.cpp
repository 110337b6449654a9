// The fused ops that ONNX Runtime's transformer optimizer writes, other than
// attention. They come apart here, and rlx fuses them in its own way.

#include "frontend/onnx/Activations.h"
#include "frontend/onnx/Quantization.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {
namespace {

Value plusOptional(Node &node, Value x, size_t index) {
  return node.has(index) ? x + stretchFor(widen(node.input(index)), x.shape())
                         : x;
}

/// A handler for a formula in the first input plus the optional second.
auto biased(Value (*function)(Value)) {
  return [=](Node &node) {
    Value x = node.input(0);
    return cast(function(plusOptional(node, widen(x), 1)), x.dtype());
  };
}

Value exactGelu(Value x) { return apply(Function::Gelu, x); }

Value quickGelu(Node &node) {
  Value x = widen(node.input(0));
  return cast(x * sigmoid(x * node.attr("alpha", 1.702)),
              node.input(0).dtype());
}

Value fusedMatMul(Node &node) {
  auto operand = [&](size_t index, const char *batchFlag, const char *flag) {
    Value x = node.input(index);
    if (node.flag(batchFlag))
      x = moveAxis(x, 0, -2);
    return node.flag(flag) && x.rank() > 1 ? moveAxis(x, -1, -2) : x;
  };
  Value a = operand(0, "transBatchA", "transA"),
        b = operand(1, "transBatchB", "transB");
  return scaled(matmul(a, b), node.attr("alpha", 1.0));
}

Value biasSplitGelu(Node &node) {
  Value x = plusOptional(node, widen(node.input(0)), 1);
  Dim half = x.dim(-1) / 2;
  requireEqual(node.graph, x.dim(-1), 2 * half,
               "the last axis must have an even size");
  return cast(slice(x, -1, 0, half) * exactGelu(slice(x, -1, half, half)),
              node.input(0).dtype());
}

Value biasAdd(Node &node) {
  Value x = node.input(0);
  return cast(plusOptional(node, plusOptional(node, widen(x), 1), 2),
              x.dtype());
}

double epsilon(Node &node) { return node.attr("epsilon", 1e-12); }

/// Only the norm that `centers` its input has a bias after the scale.
Results skipNorm(Node &node, bool centers) {
  DType dtype = node.input(0).dtype();
  Value sum = plusOptional(node, widen(node.input(0)), centers ? 4 : 3);
  sum = sum + stretchFor(widen(node.input(1)), sum.shape());
  Value y = (centers ? layerNorm : rmsNorm)(sum, -1, epsilon(node));
  y = y * stretchFor(widen(node.input(2)), y.shape());
  Results results(4);
  results[0] = cast(centers ? plusOptional(node, y, 3) : y, dtype);
  results[3] = cast(sum, dtype);
  if (node.wants(1) || node.wants(2)) {
    Value mean = reduce(sum, ReduceKind::Mean, {-1});
    if (!centers)
      mean = node.full(mean.type(), 0);
    Value offset = sum - mean;
    Value variance = reduce(offset * offset, ReduceKind::Mean, {-1});
    results[1] = cast(mean, DType::F32);
    results[2] = cast(1 / sqrt(variance + epsilon(node)), DType::F32);
  }
  return results;
}

Results skipLayerNorm(Node &node) { return skipNorm(node, /*centers=*/true); }
Results skipRmsNorm(Node &node) { return skipNorm(node, /*centers=*/false); }

/// Turns elements of the input `index` into floats.
using Decoder = llvm::function_ref<Value(size_t index, Value stored)>;

/// Inputs 2 to 4 are the tables of words, positions and segments, and 5 and 6
/// are the norm's scale and bias. `positions` may be null.
Results embed(Node &node, Value positions, DType dtype, Decoder decode) {
  Value ids = inputOfRank(node, 0, 2);
  auto lookUp = [&](size_t index, Value indices) {
    Value table = inputOfRank(node, index, 2);
    indices = checkedIndices(node, indices, table.dim(0), /*fromEnd=*/false);
    return decode(index, select(table, 0, indices));
  };
  Value sum = lookUp(2, ids);
  if (positions) {
    sum = sum + lookUp(3, positions);
  } else {
    Value table = inputOfRank(node, 3, 2);
    requireAtLeast(node.graph, table.dim(0), ids.dim(1),
                   "the text is longer than the table of positions");
    sum = sum + decode(3, select(table, 0, node.graph.arange(ids.dim(1))));
  }
  if (node.has(1) || node.has(4))
    sum = sum + lookUp(4, node.input(1));
  auto parameter = [&](size_t index) {
    return stretchFor(decode(index, node.input(index)), sum.shape());
  };
  Value y = layerNorm(sum, -1, epsilon(node));
  y = y * parameter(5);
  if (node.has(6))
    y = y + parameter(6);

  Value lengths = node.graph.full({DType::I32, {ids.dim(0)}}, 0);
  if (node.has(7)) {
    Value isToken = cast(equal(inputOfRank(node, 7, 2), 1), DType::I32);
    lengths = dropAxes(reduce(isToken, ReduceKind::Sum, {1}), {1});
  }
  return {cast(y, dtype), lengths, cast(sum, dtype)};
}

Results embedLayerNorm(Node &node) {
  node.ignore("mask_index_type"); // It tells only whether there is a mask.
  return embed(node, node.optionalInput(8), node.input(2).dtype(),
               [](size_t, Value stored) { return widen(stored); });
}

/// Inputs 2 to 6 have their scales from input 8 on, and their zero points from
/// 13 on.
Results quantizedEmbedLayerNorm(Node &node) {
  // Those of the segments may be there without their table.
  node.optionalInput(10);
  node.optionalInput(15);
  return embed(node, {}, DType::F32, [&](size_t index, Value stored) {
    Value scale = spread(node.input(index + 6), stored, -1);
    Value zero = spread(node.input(index + 11), stored, -1);
    return dequantize(stored, scale, zero);
  });
}

} // namespace

std::vector<Handler> microsoftHandlers() {
  return {
      {"com.microsoft.BiasAdd", biasAdd},
      {"com.microsoft.BiasGelu", biased(exactGelu)},
      {"com.microsoft.BiasSplitGelu", biasSplitGelu},
      {"com.microsoft.EmbedLayerNormalization", embedLayerNorm},
      {"com.microsoft.FastGelu", biased(tanhGelu)},
      {"com.microsoft.FusedMatMul", fusedMatMul},
      {"com.microsoft.Gelu", biased(exactGelu)},
      {"com.microsoft.QEmbedLayerNormalization", quantizedEmbedLayerNorm},
      {"com.microsoft.QuickGelu", quickGelu},
      {"com.microsoft.SkipLayerNormalization", skipLayerNorm},
      {"com.microsoft.SkipSimplifiedLayerNormalization", skipRmsNorm},
  };
}

} // namespace rlx::importer
