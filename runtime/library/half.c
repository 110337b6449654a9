// LLVM calls these two on an x86 CPU without F16C, and libc has neither. They
// pass the f16 in the low bits of a vector register, where a float goes too.

#include <stdint.h>

#ifdef __x86_64__
// NOLINTBEGIN(readability-identifier-naming)
typedef union Word {
  float value;
  uint32_t bits;
} Word;

enum { infinity = 0x7f800000, halfInfinity = 0x7c00, rebias = 112 << 23 };

float __extendhfsf2(float half) {
  uint32_t bits = (Word){half}.bits, size = bits & 0x7fff;
  Word result = {.bits = (size << 13) + rebias};
  if (size >= halfInfinity)
    result.bits |= infinity;
  else if (size < 0x400)
    result.value = (float)size * 0x1p-24F;
  result.bits |= (bits & 0x8000) << 16;
  return result.value;
}

float __truncsfhf2(float value) {
  uint32_t bits = (Word){value}.bits;
  Word size = {.bits = bits & 0x7fffffff}, result;
  if (size.bits > infinity)
    result.bits = halfInfinity | 0x200;
  else if (size.value >= 0x1p16F)
    result.bits = halfInfinity;
  else if (size.value < 0x1p-14F) // The sum's last place is 2^-24.
    result.bits = (Word){size.value + 0.5F}.bits & 0x7ff;
  else // To the nearest, and from a tie to the even one.
    result.bits = (size.bits - rebias + 0xfff + (size.bits >> 13 & 1)) >> 13;
  result.bits |= bits >> 16 & 0x8000;
  return result.value;
}
// NOLINTEND(readability-identifier-naming)
#endif
