#include "rlx/Tensor.h"
#include "rlx/Error.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

namespace rlx {
namespace {

using enum DType;

TEST(Tensor, StartsZeroedAndAligned) {
  for (int64_t size : {1, 1000, (1 << 20) + 1}) {
    Tensor tensor(F32, {size});
    EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.data()) % 64, 0U);
    EXPECT_EQ(std::ranges::count(tensor.values<float>(), 0), size);
  }
}

TEST(Tensor, NullEmptyAndRankZeroDiffer) {
  EXPECT_FALSE(Tensor());
  EXPECT_TRUE(Tensor(F32, {0}));
  EXPECT_EQ(Tensor(F32, {INT64_MAX, INT64_MAX, 0}).size(), 0);
  EXPECT_EQ(Tensor(F32, {}).size(), 1);
}

TEST(Tensor, RefusesImpossibleSizes) {
  EXPECT_THROW(Tensor(F32, {0, -1}), Error);
  EXPECT_THROW(Tensor(F32, {int64_t{1} << 32, int64_t{1} << 32}), Error);
  EXPECT_THROW(Tensor(U8, {int64_t{1} << 60}), Error);
  EXPECT_THROW(Tensor::from<int>({2, 2}, {1, 2, 3}), Error);
  EXPECT_THROW(Tensor(F32, {6}).reshaped({4}), Error);
}

TEST(Tensor, SetsOneElementOfEachType) {
  for (DType type : allDTypes()) {
    Tensor tensor(type, {3});
    tensor.set(1, 1);
    EXPECT_EQ(tensor.get(1), Scalar(1, type)) << name(type);
    EXPECT_EQ(tensor.get(0), Scalar(0).to(type)) << name(type);
    EXPECT_EQ(tensor.get(2), tensor.get(0)) << name(type);
  }
}

TEST(Tensor, NarrowIntegersTakeTheLowBits) {
  Tensor tensor(I4, {});
  tensor.set(0, -1);
  EXPECT_EQ(*static_cast<uint8_t *>(tensor.data()), 0x0f);
  EXPECT_EQ(tensor.get(0), Scalar(-1));
}

TEST(Tensor, ChecksAccess) {
  Tensor tensor(U8, {2});
  EXPECT_THROW(tensor.get(2), Error);
  EXPECT_THROW(tensor.set(-1, 0), Error);
  EXPECT_THROW(tensor.set(0, 256), Error);
  EXPECT_THROW(tensor.values<float>(), Error);
}

TEST(Tensor, CopiesShareTheElementsAndTheirOwner) {
  auto memory = std::make_shared<std::array<int32_t, 4>>();
  Tensor view =
      Tensor::borrow(I32, {4}, memory->data(), memory).reshaped({2, 2});
  view.set(3, 7);
  EXPECT_EQ((*memory)[3], 7);
  EXPECT_EQ(memory.use_count(), 2);
  EXPECT_EQ(view.type().str(), "i32[2, 2]");
  EXPECT_THROW(Tensor::borrow(I32, {1}, static_cast<char *>(view.data()) + 1),
               Error);
}

} // namespace
} // namespace rlx
