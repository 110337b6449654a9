#include "rlx/Packed.h"
#include "rlx/Error.h"

#include <gmock/gmock.h>

namespace rlx {
namespace {

using testing::ElementsAre;

TEST(PackedStrings, EachEndsWhereTheNextStarts) {
  std::array<std::string_view, 3> words{"ab", "", "é"};
  PackedStrings packed = PackedStrings::from({3, 1}, words);
  EXPECT_EQ(packed.ends.get(1).as<int64_t>(), 2);
  EXPECT_EQ(packed.bytes.size(), 4);
  for (int64_t i : {0, 1, 2})
    EXPECT_EQ(packed.get(i), words[i]);
  EXPECT_THROW(packed.get(3), Error);
  packed.ends.set(2, 5);
  EXPECT_THROW(packed.get(2), Error);
  EXPECT_THROW(PackedStrings::from({2}, words), Error);
}

TEST(PackedSequence, KeepsShapesOfAnyRank) {
  std::array tensors{Tensor::from<float>({2, 1}, {1, 2}),
                     Tensor::from<float>({}, {3})};
  PackedSequence packed = PackedSequence::from(DType::F32, tensors);
  EXPECT_EQ(packed.shapes.get(2).as<int64_t>(), -1);
  std::vector<Tensor> back = packed.tensors();
  ASSERT_EQ(back.size(), 2);
  EXPECT_THAT(back[0].shape(), ElementsAre(2, 1));
  EXPECT_THAT(back[1].shape(), ElementsAre());
  EXPECT_EQ(back[1].get(0).as<float>(), 3);
  packed.shapes.set(0, 3);
  EXPECT_THROW(packed.tensors(), Error);
  EXPECT_THROW(PackedSequence::from(DType::I64, tensors), Error);
}

} // namespace
} // namespace rlx
