#include "rlx/DType.h"

#include <gtest/gtest.h>

namespace rlx {
namespace {

TEST(DType, EachSpellingReadsBack) {
  for (DType type : allDTypes()) {
    EXPECT_EQ(parseDType(name(type)), type);
    EXPECT_EQ(dtypeFromOnnx(toOnnx(type)), type);
    if (auto code = toNumpy(type)) {
      EXPECT_EQ(dtypeFromNumpy(*code), type);
    }
  }
}

TEST(DType, KnownSpellings) {
  EXPECT_EQ(name(DType::BF16), "bf16");
  EXPECT_EQ(toOnnx(DType::F32), 1);
  EXPECT_EQ(toOnnx(DType::I64), 7);
  EXPECT_EQ(toNumpy(DType::I64), "i8");
  EXPECT_EQ(toNumpy(DType::Bool), "b1");
  EXPECT_FALSE(toNumpy(DType::BF16));
}

TEST(DType, UnknownSpellings) {
  EXPECT_FALSE(parseDType("float"));
  EXPECT_FALSE(dtypeFromOnnx(0));
  EXPECT_FALSE(dtypeFromOnnx(8)); // Strings.
  EXPECT_FALSE(dtypeFromNumpy(""));
  EXPECT_FALSE(dtypeFromNumpy("c8"));
}

TEST(DType, SizesAndClasses) {
  EXPECT_EQ(bitWidth(DType::I4), 4U);
  EXPECT_EQ(byteSize(DType::I4), 1U);
  EXPECT_EQ(byteSize(DType::F16), 2U);
  EXPECT_TRUE(isFloat(DType::F8E5M2));
  EXPECT_TRUE(isInteger(DType::U2));
  EXPECT_FALSE(isInteger(DType::Bool));
  EXPECT_EQ(dtypeOf<uint16_t>(), DType::U16);
  EXPECT_EQ(dtypeOf<bool>(), DType::Bool);
}

} // namespace
} // namespace rlx
