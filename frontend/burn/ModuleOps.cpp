// Burn's layers.

#include "builder/Attention.h"
#include "frontend/burn/Layers.h"

namespace rlx::importer::burn {
namespace {

Value linear(Operation &op) {
  Value x = op["x"], y = matmul(x, ofRank(op, "weight", 2));
  return biased(op, y, y.rank() - 1);
}

Value embedding(Operation &op) {
  Value weights = op["weights"];
  return select(weights, 0, op["indices"]);
}

double epsilonOf(const Operation &op) {
  return op.payload["epsilon"].scalar().as<double>();
}

Value layerNormOp(Operation &op) {
  Value y = layerNorm(op["input"], -1, epsilonOf(op));
  return biased(op, y * vectorAlong(op, "gamma", y, -1), -1, "beta");
}

Value batchNorm(Operation &op) {
  Value x = op["x"];
  auto perChannel = [&](const char *field) {
    return widen(vectorAlong(op, field, x, 1));
  };
  // Named one by one, since a graph's inputs are ordered by first mention.
  Value gain = perChannel("gamma"), bias = perChannel("beta"),
        mean = perChannel("mean"), variance = perChannel("variance");
  Value scale = gain / sqrt(variance + epsilonOf(op));
  return cast(widen(x) * scale + (bias - mean * scale), x.dtype());
}

std::string filterIn(const JsonView &options) {
  constexpr std::array filters{"nearest", "nearest", "linear", "cubic",
                               "lanczos3"};
  return filters[choice(options["mode"], {"Nearest", "NearestExact", "Bilinear",
                                          "Bicubic", "Lanczos3"})];
}

Value interpolate(Operation &op) {
  Value x = ofRank(op, "x", 4);
  JsonView options = op.payload["options"];
  Method method{
      .filter = filterIn(options), .rounding = "floor", .cubicA = -0.75};
  if (method.filter != "nearest")
    method.transform =
        options["align_corners"].boolean() ? "align_corners" : "half_pixel";
  if (options["mode"].variant().first == "NearestExact") {
    method.transform = "half_pixel";
    method.rounding = "round_prefer_ceil";
  }
  method.excludeOutside = method.filter == "lanczos3";
  std::vector<Stretch> stretches;
  for (auto [axis, to] : llvm::zip(spatialAxes(x), outputSize(op, 2)))
    stretches.push_back(stretchTo(op, x, axis, to));
  return resample(op, x, method, stretches);
}

Value attentionOp(Operation &op) {
  Value query = ofRank(op, "query", 4), key = ofRank(op, "key", 4),
        value = ofRank(op, "value", 4);
  Value hidden = op.optional("mask"), bias = op.optional("attn_bias");
  JsonView options = op.payload["options"];
  double scale = options.has("scale") ? options["scale"].scalar().as<double>()
                                      : 1 / std::sqrt(query.dim(3).value());
  if (options["is_causal"].boolean()) {
    // The last query sees every key.
    Value future = countUp(op, key.dim(2)) - countUp(op, query.dim(2), 1) >
                   op.operand(key.dim(2) - query.dim(2));
    hidden = hidden ? apply(Function::Or, hidden, future) : future;
  }
  if (hidden)
    bias =
        where(hidden, -HUGE_VAL, bias ? bias : op.full({query.dtype(), {}}, 0));
  if (bias)
    bias = alignAt(bias, 4 - bias.rank(), 4);
  if (!options.has("softcap"))
    return attention(query, key, value, bias, scale, /*zeroNan=*/!!bias);

  auto cap = options["softcap"].scalar().as<double>();
  if (!(cap > 0))
    invalid("the softcap must be positive, found {0}", cap);
  Value scores = matmul(query, moveAxis(key, 3, 2));
  scores = tanh(scores * (scale / cap)) * cap;
  Value weights = softmax(bias ? scores + bias : scores, 3);
  if (bias)
    weights = where(apply(Function::IsNan, weights), 0, weights);
  return matmul(weights, value);
}

} // namespace

Value gridSampleOp(Operation &op) {
  Value x = ofRank(op, "tensor", 4), grid = ofRank(op, "grid", 4);
  JsonView options = op.payload["options"];
  constexpr std::array paddings{"zeros", "border", "reflection"};
  return sampleGrid(op, x, grid, filterIn(options),
                    paddings[choice(options["padding_mode"],
                                    {"Zeros", "Border", "Reflection"})],
                    options["align_corners"].boolean());
}

Handlers moduleHandlers() {
  Handlers table{
      {"Attention", attentionOp},   {"BatchNorm", batchNorm},
      {"CtcLoss", ctcLoss},         {"Embedding", embedding},
      {"Interpolate", interpolate}, {"LayerNorm", layerNormOp},
      {"Linear", linear},
  };
  table.merge(convHandlers());
  table.merge(poolHandlers());
  table.merge(fourierHandlers());
  return table;
}

} // namespace rlx::importer::burn
