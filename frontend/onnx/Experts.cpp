// A mixture of experts. The tokens are sorted by the experts that they chose,
// so each expert is a plain layer on a run of rows, and one with none costs
// nothing.

#include "builder/Serial.h"
#include "frontend/onnx/Activations.h"
#include "frontend/onnx/Quantization.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {
namespace {

using enum DType;

/// One of an expert's three layers.
using Layer = std::function<Value(Value rows, int64_t expert)>;

struct Layers {
  /// `gate` may be empty.
  Layer up, down, gate;
};

Value withBias(Value y, Value biases, int64_t expert) {
  return biases ? y + widen(at(biases, 0, expert)) : y;
}

/// The matrix of one expert as a constant of its own, which can be packed.
Value matrixOf(Node &node, Value all, int64_t expert) {
  Tensor known = all.rank() == 3 ? node.folder.constant(all) : Tensor();
  if (!known)
    return at(all, 0, expert);
  std::vector<int64_t> shape{known.shape()[1], known.shape()[2]};
  size_t bytes = shape[0] * shape[1] * byteSize(known.dtype());
  return lastingConstant(
      node.graph,
      Tensor::borrow(known.dtype(), shape,
                     static_cast<char *>(known.data()) + expert * bytes,
                     std::make_shared<Tensor>(known)));
}

Value expertInput(Node &node, size_t index) {
  Value all = node.input(index);
  if (all.rank() < 2 || all.dim(0) != node.input(1).dim(-1))
    invalid("expected an entry for each of {0} experts in input {1}, found {2}",
            node.input(1).dim(-1).str(), index, all.type().str());
  return all;
}

Layer plainLayer(Node &node, size_t first) {
  if (!node.has(first))
    return {};
  Value weights = expertInput(node, first),
        biases = node.optionalInput(first + 1);
  return [=, &node](Value rows, int64_t expert) {
    Value matrix = permute(widen(matrixOf(node, weights, expert)), {1, 0});
    return withBias(matmul(rows, matrix), biases, expert);
  };
}

Layer quantizedLayer(Node &node, size_t first, size_t zeroIndex,
                     const char *ownBits) {
  int64_t bits = node.attr(ownBits, int(node.attr("expert_weight_bits", 4)));
  if (!node.has(first))
    return {};
  Value weights = expertInput(node, first),
        scales = expertInput(node, first + 1);
  Value biases = node.optionalInput(first + 2);
  Value zeros = node.has(zeroIndex) ? expertInput(node, zeroIndex) : Value();
  DType dtype = unsignedOfBits(bits);
  int64_t block = node.attr("block_size", 0);
  bool roundsRows =
      node.attr("accuracy_level", 0) == 4 && bits == 4 && block > 0;
  return [=, &node](Value rows, int64_t expert) {
    int64_t outputs = weights.dim(1).value();
    int64_t depth = (weights.dim(-1) * (8 / bits)).value();
    int64_t blocks = scales.rank() == 3 ? scales.dim(2).value() : 1;
    Shape perBlock{outputs, blocks, 1};
    Value zero = node.full({F32, {}}, 1 << (bits - 1));
    if (zeros && scales.rank() == 3)
      zero = unpack(node, matrixOf(node, zeros, expert), zeroIndex, dtype,
                    outputs, blocks);
    else if (zeros)
      zero = unpack(node, at(zeros, 0, expert), zeroIndex, dtype, 1, outputs);
    Value steps = unpack(node, matrixOf(node, weights, expert), first, dtype,
                         outputs, depth);
    Value matrix =
        dequantize(reshape(steps, {outputs, blocks, Dim(depth) / blocks}),
                   reshape(matrixOf(node, scales, expert), perBlock),
                   zeros ? reshape(zero, perBlock) : zero);
    matrix = permute(reshape(matrix, {outputs, depth}), {1, 0});
    return withBias(
        matmul(roundsRows ? roundToBytes(rows, block) : rows, matrix), biases,
        expert);
  };
}

/// What stands between an expert's layers.
std::function<Value(Value, Value)> activationOf(Node &node) {
  std::string kind = node.choice(
      "activation_type", {"relu", "gelu", "silu", "swiglu", "identity"});
  double alpha = node.attr("activation_alpha", 1.0);
  double beta = node.attr("activation_beta", 0.0);
  double limit = node.attr("swiglu_limit", HUGE_VAL);
  int64_t fusion = node.attr("swiglu_fusion", 0);
  if (node.flag("swiglu_limit_after_activation") ||
      node.flag("use_sparse_mixer"))
    unsupported("only ONNX Runtime's CUDA kernel defines this op's routing or "
                "its limit");
  return [=](Value x, Value gate) {
    if (kind != "swiglu") {
      x = kind == "relu"   ? relu(x)
          : kind == "gelu" ? tanhGelu(x)
          : kind == "silu" ? x * sigmoid(x)
                           : x;
      return gate ? x * gate : x;
    }
    Dim half = x.dim(1) / 2;
    if (!gate) {
      gate = fusion == 2 ? slice(x, 1, half, half) : slice(x, 1, 1, half, 2);
      x = slice(x, 1, 0, half, fusion == 2 ? 1 : 2);
    }
    x = apply(Function::Minimum, x, limit);
    return x * sigmoid(x * alpha) * (clamp(gate, -limit, limit) + beta);
  };
}

/// `weigh` gives the weights of the experts that each token has chosen.
Value mix(Node &node, const Layers &layers,
          llvm::function_ref<Value(Value logits, Value chosen)> weigh) {
  if (!layers.up || !layers.down)
    invalid("the experts have no weights");
  Value input = node.input(0);
  Dim tokens = product(subShape(input.shape(), 0, input.rank() - 1));
  Value x = reshape(widen(input), {tokens, input.dim(-1)});
  int64_t experts = node.input(1).dim(-1).value(), k = countAttr(node, "k", 1);
  Value logits = reshape(widen(node.input(1)), {tokens, experts});
  Value chosen = argSort(logits, 1, /*descending=*/true, k);

  Value choices = mergeFrom(chosen, 0), order = argSort(choices, 0);
  Value sorted = select(x, 0, order / k), numbers = countUp(node, experts, 1);
  auto count = [&](Value holds) {
    return bindSizes(reduce(cast(holds, I64), ReduceKind::Sum, {1}));
  };
  Shape starts = count(choices < numbers),
        sizes = count(equal(choices, numbers));
  auto activate = activationOf(node);
  Values results;
  for (int64_t expert = 0; expert < experts; ++expert) {
    Value rows = slice(sorted, 0, starts[expert], sizes[expert]);
    Value hidden = activate(layers.up(rows, expert),
                            layers.gate ? layers.gate(rows, expert) : Value());
    results.push_back(layers.down(hidden, expert));
  }
  Value places = scatter(order, 0, order, node.arange(order.dim(0)));
  Value y = select(cat(results, 0), 0, reshape(places, {tokens, k}));
  y = reduce(y * reshape(weigh(logits, chosen), {tokens, k, 1}),
             ReduceKind::Sum, {1});
  return cast(reshape(y, input.shape()), input.dtype());
}

Value normalized(Node &node, Value weights) {
  return node.flag("normalize_routing_weights")
             ? weights / reduce(weights, ReduceKind::Sum, {1})
             : weights;
}

Value mixture(Node &node) {
  return mix(node,
             {plainLayer(node, 2), plainLayer(node, 4), plainLayer(node, 6)},
             [&](Value logits, Value chosen) {
               return normalized(node, gather(softmax(logits, 1), 1, chosen));
             });
}

Value quantizedMixture(Node &node) {
  node.choice("quant_type", {"int"});
  // Only GPUs have another layout.
  node.ignore("weights_prepacked");
  Layers layers{quantizedLayer(node, 2, 11, "fc1_expert_weight_bits"),
                quantizedLayer(node, 5, 12, "fc2_expert_weight_bits"),
                quantizedLayer(node, 8, 13, "fc3_expert_weight_bits")};
  return mix(node, layers, [&](Value logits, Value chosen) {
    if (node.has(14))
      return normalized(node, gather(widen(node.input(14)), 1, chosen));
    // ONNX Runtime's kernel always makes these sum to 1.
    node.ignore("normalize_routing_weights");
    return softmax(gather(logits, 1, chosen), 1);
  });
}

} // namespace

std::vector<Handler> expertHandlers() {
  return {{"com.microsoft.MoE", mixture},
          {"com.microsoft.QMoE", quantizedMixture}};
}

} // namespace rlx::importer
