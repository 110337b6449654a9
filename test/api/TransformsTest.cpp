#include "test/api/Support.h"

namespace rlx::test {
namespace {

using testing::ElementsAre;

/// y = x + -[1, 2], beside an unused exp.
Graph foldableAndDead() {
  Graph graph;
  Value x = graph.input("x", TensorType{DType::F32, {2}});
  apply(Function::Exp, x);
  graph.output("y", x + -graph.constant(Tensor::from<float>({2}, {1, 2})));
  return graph;
}

bool has(const Graph &graph, std::string_view name) {
  return std::ranges::any_of(graph.ops(),
                             [&](const Op &op) { return op.name == name; });
}

Graph decoder() {
  Dim batch = Dim::symbol("batch"), length = Dim::symbol("length"),
      past = Dim::symbol("past");
  Graph graph;
  Value ids = graph.input("ids", {DType::F32, {batch, length}});
  Value cache = graph.input("cache", {DType::F32, {batch, past}});
  Value mask = graph.input("mask", {DType::F32, {1, past + length}});
  graph.output("y", cat({cache, ids}, 1) * mask);
  return graph;
}

TEST(Optimize, FollowsLevelsAndSwitches) {
  struct Case {
    OptimizeOptions options;
    bool folds, eliminates;
  };
  for (auto [options, folds, eliminates] :
       {Case{{0}, false, false}, Case{{1}, false, true}, Case{{2}, true, true},
        Case{{99}, true, true}, Case{{1, true}, true, true},
        Case{{2, false}, false, true}, Case{{0, {}, true}, false, true},
        Case{{2, false, false}, false, false}}) {
    Graph graph = foldableAndDead();
    optimize(graph, options);
    EXPECT_EQ(has(graph, "rlx.neg"), !folds);
    EXPECT_EQ(has(graph, "rlx.exp"), !eliminates);
    std::array inputs{Tensor::from<float>({2}, {10, 20})};
    EXPECT_THAT(valuesOf<float>(evaluate(graph, inputs)[0]),
                ElementsAre(9, 18));
  }
}

TEST(RunPipeline, TakesPassOptions) {
  Graph graph = foldableAndDead();
  runPipeline(graph, "rlx-optimize{level=1}");
  EXPECT_TRUE(has(graph, "rlx.neg"));
  EXPECT_FALSE(has(graph, "rlx.exp"));
}

TEST(RunPipeline, LeavesTheGraphAloneOnFailure) {
  Graph graph = foldableAndDead();
  std::string before = graph.str();
  EXPECT_THAT([&] { runPipeline(graph, "rlx-optimize,no-such-pass"); },
              failsWith("'no-such-pass' does not refer"));
  // These passes run, and leave no model behind.
  EXPECT_THAT([&] { runPipeline(graph, "symbol-privatize,symbol-dce"); },
              failsWith("one function"));
  EXPECT_EQ(graph.str(), before);
}

TEST(PinDims, SubstitutesEverywhere) {
  Graph graph = decoder();
  pinDims(graph, {{"past", 0}, {"batch", 2}});
  EXPECT_EQ(graph.outputs()[0].type.str(), "f32[2, length]");
}

TEST(PinDims, RefusesUnknownNamesAndNegativeValues) {
  Graph graph = decoder();
  EXPECT_THAT([&] { pinDims(graph, {{"n", 1}}); },
              failsWith("no dimension 'n'; it has 'batch', 'length', 'past'"));
  EXPECT_THAT([&] { pinDims(graph, {{"past", -1}}); }, failsWith("negative"));
}

TEST(PinDims, LeavesTheGraphAloneIfAnOpNoLongerFits) {
  Graph graph;
  Value x = graph.input("x", {DType::F32, {1, 1, Dim::symbol("height"), 8}});
  graph.output("y", maxPool2d(x, {3, 3}, {1, 1}));
  std::string before = graph.str();
  EXPECT_THAT([&] { pinDims(graph, {{"height", 2}}); },
              failsWith("with height=2: "));
  EXPECT_EQ(graph.str(), before);
}

TEST(PinShapes, SettlesExpressionsFromOtherInputs) {
  Graph graph = decoder();
  pinShapes(graph, {{"mask", {1, 7}}, {"ids", {2, 3}}, {"cache", {2, 4}}});
  EXPECT_EQ(graph.outputs()[0].type.str(), "f32[2, 7]");
}

TEST(PinShapes, NamesWhatDoesNotFit) {
  Graph graph = decoder();
  using Shapes = std::map<std::string, std::vector<int64_t>>;
  auto pin = [&](const Shapes &shapes) {
    return [&graph, shapes] { pinShapes(graph, shapes); };
  };
  EXPECT_THAT(pin({{"x", {1}}}), failsWith("it has 'ids', 'cache', 'mask'"));
  EXPECT_THAT(pin({{"ids", {1}}}), failsWith("was given rank 1"));
  EXPECT_THAT(pin({{"cache", {2, 4}}, {"ids", {3, 1}}}),
              failsWith("'batch' is given as both 2 and 3"));
  EXPECT_THAT(pin({{"mask", {2, 7}}}), failsWith("size 1, but was given 2"));
  EXPECT_THAT(pin({{"mask", {1, 7}}, {"ids", {2, 3}}}),
              failsWith("pin 'past' too"));
}

} // namespace
} // namespace rlx::test
