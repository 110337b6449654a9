#include "frontend/onnx/Activations.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {
namespace {

using enum ReduceKind;

/// The mean and the variance.
std::pair<Value, Value> moments(Value x, const Ints &axes) {
  Value mean = reduce(x, Mean, axes);
  Value centered = x - mean;
  return {mean, reduce(centered * centered, Mean, axes)};
}

/// Lines a parameter up with the channels of `x`.
Value perChannel(Value parameter, Value x) {
  return stretchFor(alignAt(cast(parameter, x.dtype()), 1, x.rank()),
                    x.shape());
}

Results batchNorm(Node &node) {
  Value input = node.input(0);
  Value x = input.rank() == 1 ? alignAt(input, 0, 2) : input;
  DType precise = x.dtype() == DType::F64 ? DType::F64 : DType::F32;
  auto parameter = [&](size_t i) { return cast(node.input(i), precise); };
  Value mean = parameter(3), variance = parameter(4);
  node.ignore("is_test");
  node.ignore("spatial"); // The parameters' shape tells the same.
  double momentum = node.attr("momentum", 0.9);
  Results results(5);
  // Until opset 14, the outputs asked for training.
  if (node.opset < 14 ? node.wants(1) : node.flag("training_mode")) {
    Ints axes = spatialAxes(x);
    axes.push_back(0);
    auto [batchMean, batchVariance] = moments(widen(x), axes);
    auto update = [&](Value &statistic, Value current, size_t index) {
      current = reshape(current, statistic.shape());
      Value running = statistic * momentum + current * (1 - momentum);
      statistic = current;
      if (node.opset < 14)
        results[index] = cast(current, input.dtype());
      return cast(running, node.input(index).dtype());
    };
    results[1] = update(mean, batchMean, 3);
    results[2] = update(variance, batchVariance, 4);
  }
  Value scale = parameter(1) / sqrt(variance + node.attr("epsilon", 1e-5));
  Value shift = parameter(2) - mean * scale;
  x = widen(x);
  Value y = x * perChannel(scale, x);
  y = y + perChannel(shift, x);
  results[0] = cast(reshape(y, input.shape()), input.dtype());
  return results;
}

/// Applies `norm` to all axes from `axis` on, taken as one.
Value normalizeFrom(Node &node, Value x, int64_t axis,
                    Value (*norm)(Value, int64_t, double)) {
  Value y = norm(mergeFrom(x, axis), axis, node.attr("epsilon", 1e-5));
  return reshape(y, x.shape());
}

Results layerNormOp(Node &node) {
  Value x = node.input(0);
  int64_t axis = normalizeAxis(node.attr("axis", -1), x.rank());
  DType stash = node.findType("stash_type").value_or(DType::F32);
  Value y = normalizeFrom(node, x, axis, layerNorm);
  y = y * stretchFor(node.input(1), x.shape());
  if (node.has(2))
    y = y + stretchFor(node.input(2), x.shape());
  if (!node.wants(1) && !node.wants(2))
    return y;
  auto [mean, variance] = moments(widen(x), axisRange(axis, x.rank()));
  Value deviation = sqrt(variance + node.attr("epsilon", 1e-5));
  return {y, cast(mean, stash), cast(apply(Function::Recip, deviation), stash)};
}

Value rmsNormOp(Node &node) {
  Value x = node.input(0), scale = node.input(1);
  node.ignore("stash_type"); // Sums are always in f32 or wider.
  int64_t axis = normalizeAxis(node.attr("axis", -1), x.rank());
  Value y = cast(normalizeFrom(node, x, axis, rmsNorm), scale.dtype());
  return y * stretchFor(scale, x.shape());
}

/// ONNX Runtime's name for RMSNormalization, with one more output.
Results simplifiedLayerNorm(Node &node) {
  Value x = widen(node.input(0)), scale = node.input(1);
  int64_t axis = normalizeAxis(node.attr("axis", -1), x.rank());
  DType stash = node.findType("stash_type").value_or(DType::F32);
  Value y = normalizeFrom(node, x, axis, rmsNorm);
  y = cast(y * stretchFor(cast(scale, y.dtype()), x.shape()), scale.dtype());
  if (!node.wants(1))
    return y;
  Value squares = reduce(x * x, Mean, axisRange(axis, x.rank()));
  return {y, cast(1 / sqrt(squares + node.attr("epsilon", 1e-5)), stash)};
}

Value scaleChannels(Node &node, Value x) {
  Value y = x * perChannel(node.input(1), x);
  return y + perChannel(node.input(2), x);
}

Value instanceNorm(Node &node) {
  Value x = node.input(0);
  return scaleChannels(
      node,
      normalizeFrom(node, x, x.rank() - std::ssize(spatialAxes(x)), layerNorm));
}

/// The result is [N, groups, the rest].
Value normalizeGroups(Node &node, Value x, int64_t groups) {
  if (groups < 1 || (x.dim(1).isConstant() && x.dim(1) % groups != 0))
    invalid("{0} channels do not make {1} groups", x.dim(1).str(), groups);
  Dim size = x.dim(1) / groups * product(subShape(x.shape(), 2, x.rank()));
  return normalizeFrom(node, reshape(x, {x.dim(0), groups, size}), 2,
                       layerNorm);
}

Value groupNorm(Node &node) {
  Value x = node.input(0);
  node.ignore("stash_type"); // Sums are always in f32 or wider.
  Value y = normalizeGroups(node, x, node.attr<int64_t>("num_groups"));
  // Until opset 21, scale and bias had one entry for each group.
  return node.opset < 21 ? reshape(scaleChannels(node, y), x.shape())
                         : scaleChannels(node, reshape(y, x.shape()));
}

/// com.microsoft's GroupNorm and SkipGroupNorm. The second output is the sum
/// that was normalized.
Results skipGroupNorm(Node &node) {
  int64_t channelAxis = node.flag("channels_last", true) ? 3 : 1;
  auto image = [&](size_t index) {
    return moveAxis(widen(inputOfRank(node, index, 4)), channelAxis, 1);
  };
  Value x = image(0);
  if (node.has(3)) {
    Value skip = node.input(3).rank() == 2 ? alignAt(widen(node.input(3)), 0, 4)
                                           : image(3);
    x = x + stretchFor(skip, x.shape());
  }
  if (node.has(4))
    x = x + perChannel(node.input(4), x);
  Value y = normalizeGroups(node, x, node.attr<int64_t>("groups"));
  y = scaleChannels(node, reshape(y, x.shape()));
  if (node.flag("activation"))
    y = y * sigmoid(y);
  auto asInput = [&](Value result) {
    return cast(moveAxis(result, 1, channelAxis), node.input(0).dtype());
  };
  return {asInput(y), node.wants(1) ? asInput(x) : Value()};
}

Value lpNorm(Node &node) {
  Value x = widen(node.input(0));
  int64_t axis = node.attr("axis", -1), p = node.attr("p", 2);
  if (p != 1 && p != 2)
    invalid("expected attribute 'p' to be 1 or 2, found {0}", p);
  Value norm =
      p == 1 ? reduce(abs(x), Sum, {axis}) : sqrt(reduce(x * x, Sum, {axis}));
  return cast(where(equal(norm, 0), 0, x / norm), node.input(0).dtype());
}

Value meanVarianceNorm(Node &node) {
  Value x = widen(node.input(0));
  // Until opset 9 the op was experimental, and had flags in place of axes.
  bool isOld = node.opset < 9;
  Ints axes = isOld && node.flag("across_channels")
                  ? axisRange(0, x.rank())
                  : node.find<Ints>("axes").value_or(Ints{0, 2, 3});
  auto [mean, variance] = moments(x, axes);
  Value y = x - mean;
  if (!isOld || node.flag("normalize_variance", true))
    y = y / (sqrt(variance) + 1e-9);
  return cast(y, node.input(0).dtype());
}

/// The mean of squares over neighbouring channels is a pool along that axis.
Value localResponseNorm(Node &node) {
  Value x = widen(node.input(0));
  auto size = node.attr<int64_t>("size");
  Shape planes{x.dim(0), 1, x.dim(1),
               product(subShape(x.shape(), 2, x.rank()))};
  Window window{.kernel = {size, 1},
                .padBefore = {(Dim(size) - 1) / 2, 0},
                .padAfter = {size / 2, 0}};
  Value mean = pool(reshape(x * x, planes), PoolKind::Mean, window,
                    /*ceilMode=*/false, /*countIncludePad=*/true);
  Value base = reshape(mean, x.shape()) * node.attr("alpha", 1e-4) +
               node.attr("bias", 1.0);
  return cast(x / pow(base, node.attr("beta", 0.75)), node.input(0).dtype());
}

} // namespace

std::vector<Handler> normHandlers() {
  return {
      {"BatchNormalization", batchNorm},
      {"GroupNormalization", groupNorm},
      {"InstanceNormalization", instanceNorm},
      {"LRN", localResponseNorm},
      {"LayerNormalization", layerNormOp},
      {"LpNormalization", lpNorm},
      {"MeanVarianceNormalization", meanVarianceNorm},
      {"RMSNormalization", rmsNormOp},
      {"SimplifiedLayerNormalization", simplifiedLayerNorm},
      {"com.microsoft.GroupNorm", skipGroupNorm},
      {"com.microsoft.SkipGroupNorm", skipGroupNorm},
  };
}

} // namespace rlx::importer
