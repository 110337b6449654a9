#include "rlx/Scalar.h"
#include "rlx/Error.h"

#include <gtest/gtest.h>

#include <cmath>
#include <unordered_map>

namespace rlx {
namespace {

using enum DType;

double rounded(Scalar value, DType type) { return value.to(type).as<double>(); }

TEST(Scalar, TheClassOfTheTypePicksTheKind) {
  EXPECT_EQ(Scalar(3, F16), Scalar(3.0));
  EXPECT_EQ(Scalar(-3.9, I8), Scalar(-3));
  EXPECT_EQ(Scalar(3, U8), Scalar(3U));
  EXPECT_EQ(Scalar(3, Bool), Scalar(true));
  EXPECT_EQ(Scalar(0.1, F16), Scalar(0.1));
  EXPECT_EQ(Scalar(300, I8), Scalar(300));
  EXPECT_THROW(Scalar(-1, U8), Error);
}

TEST(Scalar, ReadsBackAsEachType) {
  for (DType type : allDTypes()) {
    EXPECT_EQ(Scalar(1).to(type).kind(), kindOf(type));
    EXPECT_EQ(rounded(1, type), 1.0) << name(type);
  }
  EXPECT_EQ(Scalar(9007199254740993).as<int64_t>(), 9007199254740993);
  EXPECT_EQ(Scalar(UINT64_MAX).as<uint64_t>(), UINT64_MAX);
  EXPECT_EQ(Scalar(0.1).as<float>(), 0.1F);
  EXPECT_TRUE(Scalar(NAN).as<bool>());
  EXPECT_FALSE(Scalar(-0.0).as<bool>());
}

TEST(Scalar, ConversionToIntegersIsChecked) {
  EXPECT_EQ(Scalar(-128.9).as<int8_t>(), -128);
  EXPECT_EQ(Scalar(-0.9).as<uint8_t>(), 0);
  EXPECT_EQ(Scalar(-0x1p63).as<int64_t>(), INT64_MIN);
  EXPECT_EQ(Scalar(-8).to(I4), Scalar(-8));
  EXPECT_THROW(Scalar(8).to(I4), Error);
  EXPECT_THROW(Scalar(-129).to(I8), Error);
  EXPECT_THROW(Scalar(256U).to(U8), Error);
  EXPECT_THROW(Scalar(-1).to(U64), Error);
  EXPECT_THROW(Scalar(UINT64_MAX).to(I64), Error);
  EXPECT_THROW(Scalar(0x1p63).to(I64), Error);
  EXPECT_THROW(Scalar(0x1p64).to(U64), Error);
  EXPECT_THROW(Scalar(NAN).to(I32), Error);
  EXPECT_THROW(Scalar(INFINITY).to(I32), Error);
}

TEST(Scalar, RoundsOnceToNearestEven) {
  EXPECT_EQ(rounded(2049, F16), 2048);
  EXPECT_EQ(rounded(2051, F16), 2052);
  EXPECT_EQ(rounded(257, BF16), 256);
  // Just above a tie, by less than a double can hold.
  int64_t aboveTie = (int64_t{1} << 60) + (int64_t{1} << 36) + 1;
  EXPECT_EQ(rounded(aboveTie, F32), 0x1p60 + 0x1p37);
}

TEST(Scalar, NarrowFloatsAtTheirLimits) {
  EXPECT_EQ(rounded(1e5, F16), INFINITY);
  EXPECT_EQ(rounded(448, F8E4M3FN), 448);
  EXPECT_TRUE(std::isnan(rounded(1000, F8E4M3FN)));
  EXPECT_EQ(Scalar(-0.0).to(F8E4M3FNUZ), Scalar(0.0));
  EXPECT_EQ(rounded(-INFINITY, F4E2M1), -6);
  EXPECT_EQ(rounded(NAN, F4E2M1), 6);
  EXPECT_EQ(rounded(0, F8E8M0), 0x1p-127);
  EXPECT_EQ(rounded(0x1p127, F8E8M0), 0x1p127);
  EXPECT_TRUE(std::isnan(rounded(-1, F8E8M0)));
  EXPECT_TRUE(std::isnan(rounded(INFINITY, F8E8M0)));
}

TEST(Scalar, EqualityIsByKindAndBits) {
  EXPECT_EQ(Scalar(NAN), Scalar(NAN));
  EXPECT_EQ(Scalar(NAN).hash(), Scalar(NAN).hash());
  EXPECT_NE(Scalar(0.0), Scalar(-0.0));
  EXPECT_NE(Scalar(1), Scalar(1U));
  EXPECT_NE(Scalar(1U), Scalar(true));
  EXPECT_EQ(Scalar(int8_t{-1}), Scalar(int64_t{-1}));
}

TEST(Scalar, IsAKey) {
  std::unordered_map<Scalar, int> counts;
  for (Scalar key : std::initializer_list<Scalar>{NAN, NAN, 0.0, -0.0, 1, 1U})
    ++counts[key];
  EXPECT_EQ(counts.size(), 5U);
  EXPECT_EQ(counts.at(NAN), 2);
}

TEST(Scalar, Text) {
  EXPECT_EQ(Scalar(0.1).str(), "0.1");
  EXPECT_EQ(Scalar(-0.0).str(), "-0.0");
  EXPECT_EQ(Scalar(-INFINITY).str(), "-inf");
  EXPECT_EQ(Scalar(-3).str(), "-3");
  EXPECT_EQ(Scalar(UINT64_MAX).str(), "18446744073709551615");
  EXPECT_EQ(Scalar(true).str(), "true");
}

} // namespace
} // namespace rlx
