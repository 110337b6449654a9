#include "rlx/Graph.h"
#include "ir/DimTerms.h"

#include <gmock/gmock.h>

using namespace rlx;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {

#define EXPECT_ERROR(expression, text)                                         \
  EXPECT_THAT([&] { (void)(expression); },                                     \
              testing::ThrowsMessage<Error>(HasSubstr(text)))

class GraphTest : public testing::Test {
protected:
  Value input(const Shape &shape) {
    return graph.input("x" + std::to_string(graph.inputs().size()),
                       {DType::F32, shape});
  }

  std::vector<std::string> opNames() const {
    std::vector<std::string> names;
    for (const Op &op : graph.ops())
      names.push_back(op.name);
    return names;
  }

  Graph graph;
  Dim n = Dim::symbol("n"), m = Dim::symbol("m");
};

TEST_F(GraphTest, Pool2dInfersItsShape) {
  Value x = input({n, 3, 8, 7});
  EXPECT_EQ(maxPool2d(x, {2, 2}, {2, 2}).shape(), (Shape{n, 3, 4, 3}));
  EXPECT_EQ(avgPool2d(x, {3, 3}, {2, 1}, {1, 1}).shape(), (Shape{n, 3, 4, 7}));
}

TEST_F(GraphTest, AWindowThatDoesNotFitIsAnErrorAtTheCall) {
  Value x = input({1, 3, 4, 4});
  EXPECT_ERROR(pool2d(x, PoolKind::Max, {5, 5}, {1, 1}), "window");
  EXPECT_ERROR(maxPool2d(x, {2, 2}, {0, 1}), "stride must be at least 1");
  EXPECT_ERROR(maxPool2d(input({4, 4}), {2, 2}, {1, 1}), "[N, C, H, W]");
  EXPECT_THAT(opNames(), ElementsAre());
}

TEST_F(GraphTest, ConvAddsItsBias) {
  Value x = input({n, 4, 9}), weights = input({6, 2, 3});
  EXPECT_EQ(conv(x, weights, input({6}), {.strides = {2}}, 2).shape(),
            (Shape{n, 6, 4}));
  EXPECT_THAT(opNames(), ElementsAre("rlx.conv", "rlx.reshape", "rlx.add"));
  EXPECT_ERROR(conv(x, weights, input({5}), {}, 2), "bias of shape [6]");
}

TEST_F(GraphTest, UnitAxesBroadcastWithoutAnExpand) {
  EXPECT_EQ((input({n, 1}) + input({3})).shape(), (Shape{n, 3}));
  EXPECT_THAT(opNames(), ElementsAre("rlx.reshape", "rlx.add"));
  EXPECT_ERROR(input({2}) + input({3}), "[2] and [3] do not broadcast");
}

TEST_F(GraphTest, SymbolicSizesBroadcastWithAnExpand) {
  EXPECT_EQ((input({n, 2}) * input({3, 2})).shape(), (Shape{3, 2}));
  EXPECT_EQ((input({n}) - input({m})).shape(), Shape{broadcast(n, m)});
  EXPECT_THAT(opNames(), ElementsAre("rlx.expand", "rlx.mul", "rlx.expand",
                                     "rlx.expand", "rlx.sub"));
  EXPECT_EQ((input({min(n, 512)}) + input({n})).shape(), Shape{n});
}

TEST_F(GraphTest, ALiteralMovesRightOnlyIfTheBitsStay) {
  Value x = input({n});
  apply(Function::Maximum, 1, x);
  (void)(2 < x);
  EXPECT_THAT(opNames(), ElementsAre("rlx.maximum_scalar", "rlx.greater_elem"));
  // Of two zeros the first wins.
  for (Function function : {Function::Maximum, Function::Minimum})
    for (Scalar zero : {Scalar(0), Scalar(0.0), Scalar(-0.0)}) {
      apply(function, zero, x);
      EXPECT_EQ(graph.ops().back().operands.back(), x);
      EXPECT_EQ(graph.ops().back().operands.size(), 2);
    }
}

TEST_F(GraphTest, MatmulFollowsNumPy) {
  EXPECT_EQ(matmul(input({n, 1, 2, 3}), input({5, 3, 4})).shape(),
            (Shape{n, 5, 2, 4}));
  EXPECT_EQ(matmul(input({3}), input({n, 3, 4})).shape(), (Shape{n, 4}));
  EXPECT_EQ(matmul(input({3}), input({3})).shape(), Shape{});
}

TEST_F(GraphTest, LiteralsTakeTheTypeOfTheValue) {
  Value x = input({n});
  graph.setLocation("node");
  graph.output("y", 1 < 2 * x);
  graph.output("z", 1 - x);
  EXPECT_THAT(opNames(), ElementsAre("rlx.mul_scalar", "rlx.greater_elem",
                                     "rlx.full", "rlx.sub"));
  EXPECT_EQ(graph.ops()[0].scalars.at("rhs"), Scalar(2.0));
  EXPECT_EQ(graph.ops()[0].location, "node");
  EXPECT_EQ(where(x > 0, 1, 0.5).dtype(), DType::F32);
  EXPECT_ERROR(cast(x, DType::U8) + 300, "300");
}

TEST_F(GraphTest, MisuseThrows) {
  Value x = input({2, 3});
  Graph other;
  Value foreign = other.input("x", x.type());
  EXPECT_ERROR(x + Value(), "null");
  EXPECT_ERROR(relu(Value()), "null");
  EXPECT_ERROR(graph.constant(Tensor()), "null");
  EXPECT_ERROR(x + foreign, "different graphs");
  EXPECT_ERROR(cat({x, foreign}, 0), "different graphs");
  EXPECT_ERROR(graph.output("y", foreign), "different graphs");
  EXPECT_ERROR(other.input("x", x.type()), "already an input named 'x'");
  EXPECT_ERROR(softmax(x, -3), "axis -3 is out of range");
  EXPECT_ERROR(reduce(x, ReduceKind::Sum, {1, -1}), "given twice");
  EXPECT_ERROR(apply(Function::Add, 1, 2), "literals");
  EXPECT_ERROR(apply(Function::Add, x), "more than one operand");
  EXPECT_THAT(opNames(), ElementsAre());
}

TEST_F(GraphTest, TextAndClonesKeepEverything) {
  Value weights = graph.constant(
      Tensor::from({8, 3, 3, 3}, std::vector<float>(216, 0.25F)));
  Value bias = graph.input("the \"bias\"", Tensor(DType::F32, {8}));
  graph.output("y", relu(conv(input({n, 3, m, 8}), weights, bias)));
  graph.setMetadata("producer", "a test");

  std::string text = graph.str(), windowsText = "\xEF\xBB\xBF";
  for (char c : text)
    windowsText += c == '\n' ? "\r\n" : std::string(1, c);
  Graph parsed = Graph::parse(windowsText);
  EXPECT_EQ(parsed.str(), text);
  EXPECT_EQ(graph.clone().str(), text);
  EXPECT_EQ(parsed.metadata().at("producer"), "a test");
  EXPECT_EQ(parsed.inputs()[0].name, "the \"bias\"");
  EXPECT_TRUE(parsed.inputs()[0].hasDefault);
  EXPECT_EQ(parsed.outputs()[0].type.shape, (Shape{n, 8, m - 2, 6}));
}

TEST_F(GraphTest, BadTextNamesItsPlace) {
  EXPECT_ERROR(Graph::parse("func.func @main() {\n  oops\n}", "a.mlir"),
               "a.mlir:2:3");
  EXPECT_ERROR(Graph::parse(""), "function");
  EXPECT_ERROR(Graph::parse("#a = " + std::string(100000, '['), "a.mlir"),
               "a.mlir:1:206: brackets nest");
}

} // namespace
