// The recognizing passes against the evaluator, over spellings picked by seed.

#include "test/api/Support.h"

#include <cfloat>
#include <random>

namespace rlx::test {
namespace {

using enum Function;
using enum ReduceKind;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;

class Recognition : public testing::TestWithParam<int> {
protected:
  bool either() { return random() % 2; }
  Value times(Value a, Value b) { return either() ? a * b : b * a; }
  Value over(Value a, Value b) { return either() ? a / b : times(a, 1 / b); }

  /// Every symbol is 3.
  Value input(const Shape &shape, std::vector<float> choices = {}) {
    std::vector<int64_t> sizes;
    for (const Dim &size : shape)
      sizes.push_back(size.isConstant() ? size.value() : 3);
    inputs.emplace_back(DType::F32, sizes);
    for (float &value : inputs.back().values<float>())
      value = choices.empty() ? std::normal_distribution<float>(0, 2)(random)
                              : choices[random() % choices.size()];
    return graph.input(std::to_string(inputs.size()), {DType::F32, shape});
  }

  /// Checks that optimizing keeps `y`, and returns the ops other than views.
  std::vector<std::string> optimized(Value y) {
    graph.output("y", y);
    auto before = valuesOf<float>(evaluate(graph, inputs).back());
    optimize(graph);
    EXPECT_THAT(
        valuesOf<float>(evaluate(graph, inputs).back()),
        testing::Pointwise(testing::NanSensitiveFloatNear(1e-4), before))
        << graph.str();
    std::vector<std::string> names;
    for (const Op &op : graph.ops())
      if (op.name != "rlx.reshape" && op.name != "rlx.permute" &&
          op.name != "rlx.expand")
        names.push_back(op.name.substr(4));
    return names;
  }

  std::vector<int64_t> someAxes() {
    return either() ? std::vector<int64_t>{1, 2}
                    : std::vector<int64_t>{either() ? 1 : 2};
  }

  std::mt19937 random{static_cast<unsigned>(GetParam())};
  Graph graph;
  std::vector<Tensor> inputs;
  Dim n = Dim::symbol("n");
};

INSTANTIATE_TEST_SUITE_P(, Recognition, testing::Range(0, 48));

TEST_P(Recognition, Norm) {
  Value x = input({2, n, 5});
  std::vector<int64_t> axes = someAxes();
  bool centers = either();
  auto centered = [&] { return centers ? x - reduce(x, Mean, axes) : x; };
  Value square = either() ? apply(Pow, centered(), 2) : centered() * centered();
  Value radicand = reduce(square, Mean, axes) + 0.01;
  Value y = either()   ? over(centered(), apply(Sqrt, radicand))
            : either() ? over(centered(), apply(Pow, radicand, 0.5))
                       : times(centered(), apply(Pow, radicand, -0.5));
  EXPECT_THAT(optimized(y), ElementsAre(centers ? "layer_norm" : "rms_norm"));
}

TEST_P(Recognition, Softmax) {
  Value x = input({2, n, 5}, {-INFINITY, -INFINITY, 0, 1, 2.5, 200});
  std::vector<int64_t> axes = someAxes();
  Value powers = apply(Exp, x - reduce(x, Max, axes));
  EXPECT_THAT(optimized(over(powers, reduce(powers, Sum, axes))),
              ElementsAre("softmax"));
}

TEST_P(Recognition, Gelu) {
  Value x =
      input({n, 30}, {-INFINITY, -30, -2, -0.3F, 0, 0.7F, 3, INFINITY, NAN});
  bool exact = either();
  Value u = exact      ? (either() ? x / 1.4142135 : x * 0.70710678)
            : either() ? 0.79788456 * (x + 0.044715 * apply(Pow, x, 3))
                       : x * 0.79788456 * (1 + 0.044715 * x * x);
  Value gate = 1 + apply(exact ? Erf : Tanh, u);
  Value y = either()   ? times(x, gate) / 2
            : either() ? times(x * 0.5, gate)
                       : times(x, 0.5 * gate);
  if (exact)
    EXPECT_THAT(optimized(y), ElementsAre("gelu"));
  else
    EXPECT_THAT(optimized(y),
                AllOf(Contains("sigmoid"), testing::Not(Contains("tanh"))));
}

TEST_P(Recognition, Attention) {
  auto scaled = [&](Value x) {
    return either() ? x : either() ? x * 0.6 : x / 1.7;
  };
  auto likeN = [&](const char *name) {
    return either() ? n : Dim::symbol(name);
  };
  Value query = scaled(permute(scaled(input({n, n, 2, 4})), {0, 2, 1, 3}));
  Value key = scaled(input({n, 2, n, 4}));
  key = either() ? permute(key, {0, 1, 3, 2})
                 : reshape(permute(reshape(key, {2 * n, n, 4}), {0, 2, 1}),
                           {n, 2, 4, n});
  Value scores = scaled(matmul(query, scaled(key)));
  if (either()) {
    Dim batch = likeN("batch"), keys = likeN("keys");
    Value mask = input({batch, 1, n, keys},
                       {0, either() ? -FLT_MAX : -INFINITY, -FLT_MAX});
    if (either())
      mask = where(mask < 0, -INFINITY, 0.0);
    scores = either() ? scores + mask : mask + scores;
  }
  Value weights = softmax(scores, -1);
  if (either())
    weights = where(apply(IsNan, weights), 0, weights);
  EXPECT_THAT(optimized(matmul(weights, input({likeN("values"), 2, n, 5}))),
              AllOf(Contains("attention"), testing::Not(Contains("matmul")),
                    testing::Not(Contains("mul_scalar")),
                    testing::Not(Contains("div_scalar"))));
}

TEST_P(Recognition, RowsThatAreRead) {
  Value x = input({2, n, 4}) + input({either() ? n : 1, 4});
  Value y = x + matmul(layerNorm(x, -1, 0.01), input({either() ? 2 : 1, 4, 4}));
  y = either() ? slice(y, 0, 1, 1) : slice(y, 1, n - 1, 1);
  EXPECT_EQ(optimized(y).back(), "add");
}

} // namespace
} // namespace rlx::test
