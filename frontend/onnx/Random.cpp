// Ops that draw random numbers.

#include "builder/Serial.h"
#include "builder/compose/Compositions.h"
#include "frontend/onnx/Handlers.h"

namespace rlx::importer {
namespace {

/// Nodes with one seed draw alike, as in ONNX Runtime. Each trip of a loop and
/// each call of a function draws anew.
Value keyOf(Node &node, std::optional<uint64_t> seed) {
  const Bets::Site &site = node.bets.site;
  Value key =
      randomKey(node, seed ? *seed + site.outer : site.path, seed.has_value());
  for (Value trip : node.bets.trips)
    key = branchKey(key, trip);
  return key;
}

Value keyOf(Node &node) {
  std::optional<double> seed = node.find<double>("seed");
  return keyOf(node, seed ? std::optional(std::bit_cast<uint64_t>(*seed))
                          : std::nullopt);
}

Value randomUniform(Node &node, const TensorType &type) {
  double low = node.attr("low", 0.0), high = node.attr("high", 1.0);
  return uniform(node, type, keyOf(node)) * (high - low) + low;
}

Value randomNormal(Node &node, const TensorType &type) {
  return normal(node, type, keyOf(node)) * node.attr("scale", 1.0) +
         node.attr("mean", 0.0);
}

Value bernoulli(Node &node, const TensorType &) {
  Value chance = asFloat(node.input(0));
  return uniform(node, chance.type(), keyOf(node)) < chance;
}

using Distribution = Value (*)(Node &, const TensorType &);

auto shaped(Distribution draw) {
  return [=](Node &node) {
    auto sizes = node.attr<Ints>("shape");
    DType dtype = node.findType("dtype").value_or(DType::F32);
    return cast(draw(node, {dtype, {sizes.begin(), sizes.end()}}), dtype);
  };
}

auto likeInput(Distribution draw) {
  return [=](Node &node) {
    Value x = node.input(0);
    DType dtype = node.findType("dtype").value_or(x.dtype());
    return cast(draw(node, {dtype, x.shape()}), dtype);
  };
}

/// A sample's class is the number of running totals that it has passed.
Value multinomial(Node &node) {
  Value logits = cast(node.input(0), DType::F64);
  if (logits.rank() != 2)
    invalid("expected an input of shape [batch, classes], found {0}",
            str(logits.shape()));
  Value totals = cumulative(softmax(logits, 1), ReduceKind::Sum, 1);
  totals = reshape(totals, {logits.dim(0), 1, logits.dim(1)});
  Shape shape{logits.dim(0), node.attr("sample_size", 1), 1};
  Value samples = uniform(node, {DType::F64, shape}, keyOf(node)) *
                  reduce(totals, ReduceKind::Max, {2});
  Value passed =
      cast(totals <= samples, node.findType("dtype").value_or(DType::I32));
  return dropAxes(reduce(passed, ReduceKind::Sum, {2}), {2});
}

Results dropout(Node &node) {
  node.ignore("is_test");
  node.ignore("ratio");
  std::optional<int64_t> seed = node.find<int64_t>("seed");
  Value x = node.input(0), ratio = node.optionalInput(1);
  Tensor training = node.has(2) ? node.folder.constant(node.input(2))
                                : Tensor(DType::Bool, {});
  if (training && training.size() == 1 && !training.get(0).as<bool>()) {
    DType maskType = node.opset < 10 ? x.dtype() : DType::Bool;
    return {x, node.wants(1) ? node.graph.full({maskType, x.shape()}, true)
                             : Value()};
  }
  Value draws = uniform(node, x.type(), keyOf(node, seed));
  ratio = ratio ? cast(reshape(ratio, {}), draws.dtype())
                : node.graph.full({draws.dtype(), {}}, 0.5);
  ratio = where(reshape(node.input(2), {}), ratio, 0);
  Value kept = draws >= ratio;
  return {cast(where(kept, widen(x) / (1 - ratio), 0), x.dtype()), kept};
}

} // namespace

std::vector<Handler> randomHandlers() {
  return {
      {"Bernoulli", likeInput(bernoulli)},
      {"Dropout", dropout},
      {"Multinomial", multinomial},
      {"RandomNormal", shaped(randomNormal)},
      {"RandomNormalLike", likeInput(randomNormal)},
      {"RandomUniform", shaped(randomUniform)},
      {"RandomUniformLike", likeInput(randomUniform)},
  };
}

} // namespace rlx::importer
