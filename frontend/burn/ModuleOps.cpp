// Burn's layers.

#include "builder/Attention.h"
#include "frontend/burn/Operation.h"

namespace rlx::importer::burn {
namespace {

Value ofRank(Operation &op, const char *field, int64_t rank) {
  Value x = op[field];
  if (x.rank() != rank)
    invalid("expected \"{0}\" to have rank {1}, found {2}", field, rank,
            x.type().str());
  return x;
}

Ints perAxis(const JsonView &json, int64_t rank) {
  Ints counts = Operation::countsIn(json);
  if (std::ssize(counts) != rank)
    json.fail(llvm::formatv("expected {0} entries", rank));
  return counts;
}

Window windowIn(const JsonView &options, const Ints &kernel) {
  int64_t rank = std::ssize(kernel);
  Ints counts = perAxis(options["padding"], rank);
  Shape padding(counts.begin(), counts.end());
  return completeWindow(
      {kernel, perAxis(options["stride"], rank),
       options.has("dilation") ? perAxis(options["dilation"], rank) : Ints(),
       padding, padding},
      rank);
}

Value biased(Operation &op, Value y, int64_t axis) {
  if (!op.payload.has("bias"))
    return y;
  return y +
         stretchFor(alignAt(ofRank(op, "bias", 1), axis, y.rank()), y.shape());
}

Value linear(Operation &op) {
  Value x = op["x"], y = matmul(x, ofRank(op, "weight", 2));
  return biased(op, y, y.rank() - 1);
}

Value embedding(Operation &op) {
  Value weights = op["weights"];
  return select(weights, 0, op["indices"]);
}

auto convOp(int64_t rank, bool transposed) {
  return [=](Operation &op) {
    Value x = ofRank(op, "x", rank + 2),
          weights = ofRank(op, "weight", rank + 2);
    JsonView options = op.payload["options"];
    Window window =
        windowIn(options, staticSizes(subShape(weights.shape(), 2, rank + 2)));
    int64_t groups = Operation::countIn(options["groups"]);
    if (!transposed)
      return conv(x, weights, op.optional("bias"), window, groups);
    Value y = spreadByWeights(op, x, weights, window, groups);
    Shape before(x.rank(), 0), after = before;
    for (auto [axis, extra] :
         llvm::enumerate(perAxis(options["padding_out"], rank))) {
      Dim whole = (x.shape()[axis + 2] - 1) * window.strides[axis] +
                  window.span(axis) + extra;
      before[axis + 2] = -window.padBefore[axis];
      after[axis + 2] = whole - window.padAfter[axis] - y.shape()[axis + 2];
    }
    return biased(op, pad(y, before, after), 1);
  };
}

auto poolOp(int64_t rank, PoolKind kind, bool withIndices = false) {
  return [=](Operation &op) -> Results {
    Value x = ofRank(op, "x", rank + 2);
    Window window =
        windowIn(op.payload, perAxis(op.payload["kernel_size"], rank));
    Value y = pool(x, kind, window, op.payload["ceil_mode"].boolean(),
                   kind == PoolKind::Mean &&
                       op.payload["count_include_pad"].boolean());
    if (!withIndices)
      return y;
    return {y, cast(findMaxima(op, x, y, window),
                    op.payload["out_indices"]["dtype"].dtype())};
  };
}

/// Bin `i` of an axis runs from floor(i * from / to) to ceil((i + 1) * from /
/// to). A mean over a box is the mean along each axis in turn.
Value averageBins(Operation &op, Value x, int64_t axis, int64_t to) {
  int64_t from = x.dim(axis).value();
  Value bin = countUp(op, to, 1), start = bin * from / to;
  Value end = ((bin + 1) * from + (to - 1)) / to;
  Value index = start + countUp(op, ceilDiv(from, to) + 1);
  // An index past the end reads as zero.
  Value terms = select(x, axis, where(index < end, index, from));
  Value count = alignAt(cast(end - start, x.dtype()), axis, terms.rank());
  return dropAxes(reduce(terms, ReduceKind::Sum, {axis + 1}) / count,
                  {axis + 1});
}

Ints outputSize(Operation &op, int64_t rank) {
  Ints sizes = perAxis(op.payload["output_size"], rank);
  if (llvm::is_contained(sizes, 0))
    invalid("the output size is zero");
  return sizes;
}

auto adaptivePool(int64_t rank) {
  return [=](Operation &op) {
    Value x = ofRank(op, "x", rank + 2);
    Ints sizes = outputSize(op, rank), kernel;
    if (sizes == Ints(rank, 1))
      return reduce(x, ReduceKind::Mean, spatialAxes(x));
    for (auto [axis, to] : llvm::zip(spatialAxes(x), sizes))
      if (x.dim(axis) % to == 0)
        kernel.push_back(x.dim(axis).value() / to);
    if (kernel.size() == sizes.size())
      return pool(x, PoolKind::Mean, {kernel, kernel});
    Value y = widen(x);
    for (auto [axis, to] : llvm::zip(spatialAxes(x), sizes))
      y = averageBins(op, y, axis, to);
    return cast(y, x.dtype());
  };
}

std::string filterIn(const JsonView &options) {
  constexpr std::array filters{"nearest", "linear", "cubic", "lanczos3"};
  return filters[choice(options["mode"],
                        {"Nearest", "Bilinear", "Bicubic", "Lanczos3"})];
}

Value interpolate(Operation &op) {
  Value x = ofRank(op, "x", 4);
  JsonView options = op.payload["options"];
  Method method{
      .filter = filterIn(options), .rounding = "floor", .cubicA = -0.75};
  if (method.filter != "nearest")
    method.transform =
        options["align_corners"].boolean() ? "align_corners" : "half_pixel";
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
  Handlers table{{"Attention", attentionOp},
                 {"Embedding", embedding},
                 {"Interpolate", interpolate},
                 {"Linear", linear}};
  for (int64_t rank : {1, 2, 3}) {
    std::string suffix = std::to_string(rank) + "d";
    table["Conv" + suffix] = convOp(rank, /*transposed=*/false);
    table["ConvTranspose" + suffix] = convOp(rank, /*transposed=*/true);
    if (rank == 3)
      break;
    table["AdaptiveAvgPool" + suffix] = adaptivePool(rank);
    table["AvgPool" + suffix] = poolOp(rank, PoolKind::Mean);
    table["MaxPool" + suffix] = poolOp(rank, PoolKind::Max);
    table["MaxPool" + suffix + "WithIndices"] =
        poolOp(rank, PoolKind::Max, /*withIndices=*/true);
  }
  return table;
}

} // namespace rlx::importer::burn
