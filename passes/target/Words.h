// Narrow weights as the words of rlx.word_matmul. A matrix [..., K, N]
// becomes [..., K / weights per word, N].

#ifndef RLX_PASSES_TARGET_WORDS_H
#define RLX_PASSES_TARGET_WORDS_H

#include "dialect/WordForm.h"
#include "passes/Quantized.h"

namespace rlx {

Tensor wordsOfBytes(const WordForm &form, const StridedConstant &bytes);
/// Rounds f32 weights.
Tensor wordsOfBf16(const WordForm &form, const StridedConstant &floats);

/// How many of these words in a row, up to `most`, can be multiplied with any
/// unsigned bytes without a sum that leaves 16 bits.
int64_t provenShortSteps(const Tensor &words, int64_t most);

/// These floats in 16 bits each, if that changes none. A model that was trained
/// in 16 bits has such scales, and decoding is bound by the bytes that it
/// reads.
Tensor narrowedExactly(const Tensor &floats);

/// A quantized matrix as `(integers * scales + offsets)`, by blocks of rows.
struct BlockedWords {
  Tensor words, scales;
  /// Null if the zero points are all in the middle of the range.
  Tensor offsets;

  BlockedWords(const WordForm &form, const QuantizedWeights &weights,
               int64_t blockSize);
};

} // namespace rlx

#endif // RLX_PASSES_TARGET_WORDS_H
