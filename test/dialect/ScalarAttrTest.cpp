#include "dialect/Model.h"

#include "mlir/AsmParser/AsmParser.h"

#include <gtest/gtest.h>

#include <cmath>

namespace rlx {
namespace {

TEST(ScalarAttr, KeepsKindAndBitsThroughText) {
  auto context = makeContext();
  Scalar oddNan = Scalar::fromBits(ScalarKind::Float, 0xfff8000000000123);
  for (Scalar value : std::initializer_list<Scalar>{
           0.1, 0.0, -0.0, 5e-324, 1.0 / 3, -INFINITY, NAN, oddNan, 1, -1, 1U,
           INT64_MIN, INT64_MAX, UINT64_MAX, true, false}) {
    std::string text;
    llvm::raw_string_ostream(text)
        << mlir::Attribute(ScalarAttr::get(context.get(), value));
    auto parsed = llvm::dyn_cast_or_null<ScalarAttr>(
        mlir::parseAttribute(text, context.get()));
    ASSERT_TRUE(parsed) << text;
    EXPECT_EQ(parsed.getValue(), value) << text;
  }
}

TEST(ScalarAttr, IsUniquedAsScalarsCompare) {
  auto context = makeContext();
  auto attr = [&](Scalar value) {
    return ScalarAttr::get(context.get(), value);
  };
  EXPECT_TRUE(attr(NAN) == attr(NAN));
  EXPECT_FALSE(attr(0.0) == attr(-0.0));
  EXPECT_FALSE(attr(1) == attr(1U));
}

} // namespace
} // namespace rlx
