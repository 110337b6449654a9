// The forms of rlx.word_matmul. Its shape rule, the packer and the microkernel
// all take them from here.

#ifndef RLX_DIALECT_WORDFORM_H
#define RLX_DIALECT_WORDFORM_H

#include "rlx/DType.h"

namespace rlx {

struct WordForm {
  /// The type of the left operand, and that in which products are summed.
  DType left, sums;
  /// Of one weight.
  int64_t bits;
  /// How many operands follow the panels.
  size_t scales;
  /// What is added to a signed weight to store it unsigned. A byte dot product
  /// takes one signed and one unsigned side.
  int bias = 0;

  /// Bytes that are widened to i16 as they are loaded fill only half a lane.
  DType word() const { return left == DType::I16 ? DType::I16 : DType::I32; }
  int64_t stepsPerWord() const { return int64_t(bitWidth(word())) / bits; }

  /// Which field of a word holds the weight of `step`, from the low bits up.
  /// For a left operand of bytes, 4-bit weights alternate, so that one mask or
  /// shift gives a word of four bytes.
  int64_t slotOf(int64_t step) const {
    return bias ? step % 4 * 2 + step / 4 : step;
  }

  /// Null if there is no such form.
  static const WordForm *of(DType left, int64_t bits) {
    static constexpr WordForm forms[] = {
        {DType::U8, DType::I32, 8, 0},    {DType::I16, DType::I32, 8, 0},
        {DType::BF16, DType::F32, 16, 0}, {DType::F32, DType::F32, 4, 1},
        {DType::F32, DType::F32, 8, 1},   {DType::I8, DType::I32, 4, 3, 8}};
    for (const WordForm &form : forms)
      if (form.left == left && form.bits == bits)
        return &form;
    return nullptr;
  }
};

} // namespace rlx

#endif // RLX_DIALECT_WORDFORM_H
