#include "builder/Control.h"
#include "api/Engine.h"
#include "test/api/Support.h"

namespace rlx::test {
namespace {

using enum DType;
using testing::ElementsAre;

Tensor count(int64_t value) { return Tensor::from<int64_t>({1}, {value}); }

Executable countUp() {
  Graph graph;
  Shape size = bindSizes(graph.input("size", TensorType{I64, {1}}));
  graph.output("numbers", graph.arange(size[0]));
  return compile(graph);
}

TEST(Control, AnOutputGetsItsSizeFromTheRun) {
  Executable model = countUp();
  for (int64_t size : {3, 0, 5000, 2})
    EXPECT_THAT(model.run({{count(size)}})[0].shape(), ElementsAre(size));
  EXPECT_THAT([&] { model.run({{count(-1)}}); }, failsWith("is negative"));
  EXPECT_THAT([&] { model.outputShapes({{count(1)}}); },
              failsWith("\"numbers\" depends on data"));
  EXPECT_THAT(profile(model, {{count(7)}}, 1).back().result.shape,
              ElementsAre(7));
}

TEST(Control, TheCallersOutputMustHaveThatSize) {
  Executable model = countUp();
  Tensor output(I64, {3});
  model.run({{count(3)}}, {{output}});
  EXPECT_THAT(valuesOf<int64_t>(output), ElementsAre(0, 1, 2));
  EXPECT_THAT([&] { model.run({{count(4)}}, {{output}}); },
              failsWith("needs a tensor of i64[4]"));
}

TEST(Control, AnInputsSymbolMayLookLikeOneFromData) {
  Graph graph;
  Dim size = Dim::symbol("size0");
  Value x = graph.input("x", TensorType{F32, {size}});
  auto branch = [&] {
    return Values{x, graph.arange(bindSizes(cast(slice(x, 0, 0, 1), I64))[0])};
  };
  Values results =
      ifElse(graph.input("c", TensorType{Bool, {}}), branch, branch);
  EXPECT_EQ(results[0].dim(0), size);
  EXPECT_NE(results[1].dim(0), size);
}

TEST(Control, BodiesNestOnlySoDeep) {
  Graph graph;
  Value flag = graph.input("flag", TensorType{Bool, {}});
  std::function<Values()> deeper = [&] { return ifElse(flag, deeper, deeper); };
  EXPECT_THAT(deeper, failsWith("nest more than 32 deep"));
  EXPECT_EQ(graph.str().find("private"), std::string::npos);
}

TEST(Control, ASymbolIsBoundOnceAndBeforeItsUses) {
  auto parse = [](const std::string &ops) {
    return [=] {
      Graph::parse("func.func @main(%s: tensor<1xi64>) {" + ops + " return }");
    };
  };
  std::string bind = " rlx.bind_sizes %s to <n> : tensor<1xi64>";
  std::string use = " %0 = rlx.arange : tensor<?xi64, #rlx.dims<n>>";
  EXPECT_NO_THROW(parse(bind + use)());
  EXPECT_THAT(parse(use + bind), failsWith("no earlier op binds it"));
  EXPECT_THAT(parse(bind + bind), failsWith("expected a new symbol"));
}

TEST(Control, ABodyDoesNotCallItself) {
  auto parse = [] {
    Graph::parse(R"(
      func.func @main(%c: tensor<i1>) {
        rlx.if @again else @again(%c, %c) : (tensor<i1>, tensor<i1>) -> ()
        return
      }
      func.func private @again(%c: tensor<i1>) {
        rlx.if @again else @again(%c, %c) : (tensor<i1>, tensor<i1>) -> ()
        return
      })");
  };
  EXPECT_THAT(parse, failsWith("more than one caller"));
}

} // namespace
} // namespace rlx::test
