#include "api/Engine.h"
#include "builder/Serial.h"
#include "test/api/Models.h"

namespace rlx::test {
namespace {

using enum DType;
using testing::ElementsAre;
using testing::HasSubstr;

const Dim n = Dim::symbol("n");

Graph sum(const Shape &a, const Shape &b) {
  Graph graph;
  Value first = graph.input("a", {F32, a});
  graph.output("sum", first + graph.input("b", {F32, b}));
  return graph;
}

TEST(Executable, ResultsDoNotDependOnTheThreadCount) {
  Executable serial = compile(network(), {.threads = 1});
  for (unsigned threads : {2, 5}) {
    Executable parallel = compile(network(), {.threads = threads});
    for (int64_t batch : {1, 7}) {
      Tensors inputs{noise({batch, 16, 30, 30})};
      EXPECT_TRUE(sameBits(parallel.run(inputs), serial.run(inputs)))
          << threads << " threads, batch " << batch;
    }
  }
}

TEST(Executable, ACacheIsUpdatedInPlace) {
  Graph graph;
  Value past = graph.input("past", {F32, {n}});
  Value at = graph.input("at", TensorType{I64, {1}});
  Value present =
      scatter(past, 0, at, graph.input("next", TensorType{F32, {1}}));
  graph.output("present", present);
  graph.output("total", reduce(present, ReduceKind::Sum, {0}));
  Executable model = compile(graph);
  Tensor cache = Tensor::from<float>({3}, {1, 2, 3}), total(F32, {1});
  for (int64_t step : {0, 2})
    model.run({{cache, Tensor::from<int64_t>({1}, {step}),
                Tensor::from<float>({1}, {10})}},
              {{cache, total}});
  EXPECT_THAT(valuesOf<float>(cache), ElementsAre(10, 2, 10));
  EXPECT_THAT(valuesOf<float>(total), ElementsAre(22));
}

TEST(Executable, NamesAWrongInput) {
  Executable model = compile(sum({n, 2}, {n, 2}));
  Tensor good(F32, {3, 2});
  auto run = [&](const Tensors &inputs) {
    return [&model, inputs] { model.run(inputs); };
  };
  EXPECT_THAT(run({good}), failsWith("input \"b\" is missing"));
  EXPECT_THAT(run({{}, good}), failsWith("input \"a\" is missing"));
  EXPECT_THAT(run({good, good, good}), failsWith("2 input(s), but 3"));
  EXPECT_THAT(run({good, Tensor(I32, {3, 2})}),
              failsWith("\"b\" should be f32[n, 2], but is i32[3, 2]"));
  EXPECT_THAT(run({good, Tensor(F32, {3, 5})}), failsWith("is f32[3, 5]"));
  EXPECT_THAT(run({good, Tensor(F32, {3})}), failsWith("is f32[3]"));
  EXPECT_THAT(run({good, Tensor(F32, {4, 2})}),
              failsWith("\"n\" is 3 in input \"a\", but 4 in input \"b\""));
  EXPECT_THAT(model.outputShapes(Tensors{good, good}),
              ElementsAre(ElementsAre(3, 2)));
}

TEST(Executable, NamesAWrongOutput) {
  Executable model = compile(sum({n}, {n}));
  Tensors inputs{noise({3}), noise({3})};
  auto runInto = [&](const Tensors &outputs) {
    return [&, outputs] { model.run(inputs, outputs); };
  };
  EXPECT_THAT(runInto({}), failsWith("1 output(s), but 0"));
  EXPECT_THAT(runInto({Tensor()}), failsWith("but has none"));
  EXPECT_THAT(runInto({Tensor(F32, {4})}),
              failsWith("\"sum\" needs a tensor of f32[3], but has f32[4]"));
  EXPECT_THAT(runInto({Tensor(F64, {3})}), failsWith("but has f64[3]"));
  EXPECT_THAT(runInto({inputs[1]}), failsWith("overlaps an input"));
}

TEST(Executable, RefusesWrongOptions) {
  Graph graph = sum({n}, {n});
  EXPECT_THAT([&] { compile(graph, {.cpu = "abacus"}); },
              failsWith("unknown CPU \"abacus\""));
  EXPECT_THAT([&] { compile(graph, {.threads = 1 << 20}); },
              failsWith("above the limit"));
}

TEST(Executable, APinnedSymbolTakesNoOtherValue) {
  Executable model = compile(sum({n}, {n}), {.dims = {{"n", 3}}});
  EXPECT_EQ(model.outputs()[0].type.str(), "f32[3]");
  EXPECT_THAT([&] { model.run(Tensors(2, noise({4}))); },
              failsWith("should be f32[3], but is f32[4]"));
}

TEST(Executable, ASymbolStretchesOnlyFromOne) {
  for (unsigned level = 0; level <= 3; ++level) {
    Graph graph = sum({n, 2}, {3, 2});
    Executable model = compile(graph, {.level = level});
    for (int64_t rows : {3, 1, 3}) {
      Tensors inputs{noise({rows, 2}), noise({3, 2})};
      EXPECT_TRUE(sameBits(model.run(inputs), evaluate(graph, inputs)));
    }
    Tensors clash{noise({2, 2}), noise({3, 2})};
    EXPECT_THAT([&] { model.run(clash); }, failsWith("[2, 2] and [3, 2]"));
  }
}

TEST(Executable, EitherOfTwoSymbolsStretches) {
  Graph graph = sum({n}, {Dim::symbol("m")});
  Executable model = compile(graph);
  for (auto [a, b] :
       {std::pair(4, 4), {1, 5}, {5, 1}, {1, 1}, {0, 1}, {1, 0}}) {
    Tensors inputs{noise({a}), noise({b})};
    EXPECT_TRUE(sameBits(model.run(inputs), evaluate(graph, inputs)))
        << a << " and " << b;
  }
  Tensors clash{noise({2}), noise({3})};
  EXPECT_THAT([&] { model.run(clash); }, failsWith("do not broadcast"));
}

TEST(Executable, ADefaultHoldsUnlessItIsFed) {
  Graph graph;
  Value x = graph.input("x", TensorType{F32, {1}});
  Value w = graph.input("w", Tensor::from<float>({1}, {2}));
  graph.output("y", x + w * w);
  for (unsigned level = 0; level <= 3; ++level) {
    Executable model = compile(graph, {.level = level});
    auto run = [&](const Tensors &inputs) {
      return valuesOf<float>(model.run(inputs)[0]);
    };
    Tensor zero(F32, {1});
    EXPECT_THAT(run({zero}), ElementsAre(4));
    EXPECT_THAT(run({zero, Tensor::from<float>({1}, {3})}), ElementsAre(9));
    EXPECT_THAT(run({zero, {}}), ElementsAre(4));
  }
}

TEST(Executable, NamesAWrongInputThatFollowsADefault) {
  Graph graph;
  Value w = graph.input("w", Tensor::from<float>({1}, {2}));
  Value a = graph.input("a", {F32, {n}});
  graph.output("y", w + a + graph.input("b", {F32, {n}}));
  Executable model = compile(graph);
  for (const Tensor &first : {Tensor(), noise({1})}) {
    auto run = [&](const Tensor &last) {
      return [&, last] { model.run(Tensors{first, noise({2}), last}); };
    };
    EXPECT_NO_THROW(run(noise({2}))());
    EXPECT_THAT(run({}), failsWith("input \"b\" is missing"));
    EXPECT_THAT(run(noise({3})),
                failsWith("is 2 in input \"a\", but 3 in input \"b\""));
  }
  EXPECT_THAT([&] { model.run(Tensors(3, noise({2}))); },
              failsWith("\"w\" should be f32[1], but is f32[2]"));
}

TEST(Executable, ProfilesEachKernel) {
  Executable model = compile(network(), {.winograd = false});
  Tensors inputs{noise({2, 16, 30, 30})};
  std::vector<KernelProfile> kernels = profile(model, inputs, 3);
  auto layer = std::ranges::max_element(kernels, {}, &KernelProfile::flops);
  ASSERT_NE(layer, kernels.end());
  EXPECT_EQ(layer->node, "features");
  EXPECT_THAT(layer->ops, HasSubstr("matmul"));
  EXPECT_EQ(layer->flops, 2 * (2 * 28 * 28) * (16 * 3 * 3) * 32);
  for (const KernelProfile &kernel : kernels) {
    EXPECT_GT(kernel.seconds, 0);
    EXPECT_GT(kernel.bytes, 0);
    EXPECT_TRUE(isStatic(kernel.result.shape));
  }
  EXPECT_THAT([&] { profile(model, inputs, 0); }, failsWith("at least one"));
}

} // namespace
} // namespace rlx::test
