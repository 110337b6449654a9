// Formulas in passes, and the tests for constants.

#include "builder/Before.h"
#include "builder/compose/Sizes.h"
#include "passes/StridedConstant.h"

#include <gmock/gmock.h>

namespace rlx {
namespace {

using testing::ElementsAre;

class BeforeTest : public testing::Test {
protected:
  std::vector<std::string> opNames() const {
    std::vector<std::string> names;
    for (const Op &op : graph.ops())
      names.push_back(op.name + "@" + op.location);
    return names;
  }

  Graph graph;
  Value x = graph.input("x", {DType::F32, {Dim::symbol("n"), 3}});
  Value bytes = graph.constant(Tensor::from<int8_t>({2, 1}, {5, 7}));
};

TEST_F(BeforeTest, AFormulaGoesBeforeTheOpAndTakesItsLocation) {
  graph.setLocation("last");
  mlir::Operation *last = unwrap(-x).getDefiningOp();
  graph.setLocation("other");
  Before b(last);
  Value y = 1 / sqrt(b(unwrap(x)) + 0.5) * countUp(b, 3, 0, DType::F32);
  EXPECT_EQ(y.type(), x.type());
  EXPECT_THAT(opNames(),
              testing::UnorderedElementsAre(
                  "rlx.constant@", "rlx.add_scalar@last", "rlx.sqrt@last",
                  "rlx.recip@last", "rlx.arange@last", "rlx.cast@last",
                  "rlx.reshape@last", "rlx.mul@last", "rlx.neg@last"));
  EXPECT_EQ(unwrap(y).getDefiningOp()->getNextNode(), last);
  EXPECT_FALSE(unwrap(b({})));
  EXPECT_THROW(y + x, Error);
}

TEST_F(BeforeTest, EachKindOfConstantIncludesThoseBeforeIt) {
  auto kinds = [](Value value) {
    return std::array{isConstant(unwrap(value), Through::Rearranging),
                      isConstant(unwrap(value), Through::Spreading),
                      isConstant(unwrap(value), Through::Folding)};
  };
  Value floats = cast(bytes, DType::F32);
  EXPECT_THAT(kinds(permute(bytes, {1, 0})), ElementsAre(true, true, true));
  EXPECT_THAT(kinds(expand(floats, {2, 3})), ElementsAre(false, true, true));
  EXPECT_THAT(kinds(cast(bytes, DType::U8)), ElementsAre(false, false, true));
  EXPECT_THAT(kinds(floats * floats), ElementsAre(false, false, true));
  EXPECT_THAT(kinds(graph.full(x.type(), 1)), ElementsAre(false, false, true));
  EXPECT_THAT(kinds(softmax(floats, 0)), ElementsAre(false, false, false));
  EXPECT_THAT(kinds(permute(x, {1, 0})), ElementsAre(false, false, false));
}

TEST_F(BeforeTest, ATraceGivesUpOnAnExponentialTree) {
  Value sum = bytes;
  for (int i = 0; i < 64; ++i)
    sum = sum + sum;
  EXPECT_FALSE(isConstant(unwrap(sum), Through::Folding));
}

TEST_F(BeforeTest, ASpreadConstantIsReadInPlace) {
  mlir::Value spread = unwrap(expand(cast(bytes, DType::F32), {2, 2}));
  EXPECT_FALSE(StridedConstant::of(spread));
  std::vector<double> elements;
  if (auto strided = StridedConstant::of(spread, Through::Spreading))
    for (int64_t offset : strided->view.offsets(0, 2))
      elements.push_back(strided->at(offset));
  EXPECT_THAT(elements, ElementsAre(5, 5, 7, 7));
}

} // namespace
} // namespace rlx
