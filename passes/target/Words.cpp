#include "passes/target/Words.h"

#include "llvm/ADT/APFloat.h"

namespace rlx {
namespace {

/// `weight` gives the signed weight, or the bits, of the element at an offset.
template <typename Word = uint32_t, typename Weight>
Tensor makeWords(const WordForm &form, const StridedView &view, Weight weight) {
  size_t rank = view.axes.size();
  std::vector<int64_t> shape = view.sizes(), rows = view.offsets(0, rank - 1),
                       columns = view.offsets(rank - 1, rank);
  auto shifts =
      llvm::map_to_vector(llvm::seq(form.stepsPerWord()), [&](int64_t step) {
        return form.slotOf(step) * form.bits;
      });
  shape[rank - 2] /= form.stepsPerWord();
  Tensor words(form.word(), shape);
  auto *out = static_cast<Word *>(words.data());
  uint32_t mask = llvm::maskTrailingOnes<uint32_t>(form.bits), bias = form.bias;
  for (size_t first = 0; first < rows.size(); first += shifts.size())
    for (int64_t column : columns) {
      uint32_t word = 0;
      for (size_t i = 0; i < shifts.size(); ++i)
        word |= ((uint32_t(weight(rows[first + i] + column)) + bias) & mask)
                << shifts[i];
      *out++ = Word(word);
    }
  return words;
}

/// The value of `parameter` for each block of rows and each column.
Tensor perBlock(const StridedConstant &parameter, int64_t blockSize) {
  size_t rank = parameter.view.axes.size();
  std::vector<int64_t> rows = parameter.view.offsets(0, rank - 1),
                       columns = parameter.view.offsets(rank - 1, rank);
  Tensor table(DType::F32, {std::ssize(rows) / blockSize, std::ssize(columns)});
  float *out = table.values<float>().data();
  for (size_t row = 0; row < rows.size(); row += blockSize)
    for (int64_t column : columns)
      *out++ = float(parameter.at(rows[row] + column));
  return table;
}

} // namespace

Tensor wordsOfBytes(const WordForm &form, const StridedConstant &bytes) {
  const int8_t *in = bytes.values.values<int8_t>().data();
  auto weight = [&](int64_t at) { return uint8_t(in[at]); };
  return form.word() == DType::I16
             ? makeWords<uint16_t>(form, bytes.view, weight)
             : makeWords(form, bytes.view, weight);
}

Tensor wordsOfBf16(const WordForm &form, const StridedConstant &floats) {
  const float *in = floats.values.values<float>().data();
  // APFloat takes seconds for the weights of a large model.
  return makeWords(form, floats.view, [&](int64_t at) {
    auto bits = std::bit_cast<uint32_t>(in[at]);
    return (std::isnan(in[at]) ? bits | 0x400000
                               : bits + 0x7fff + (bits >> 16 & 1)) >>
           16;
  });
}

int64_t provenShortSteps(const Tensor &words, int64_t most) {
  // 255 times this is the largest multiple of 255 within 16 bits.
  constexpr int limit = 128;
  int64_t rowBytes = 4 * words.shape().back();
  const auto *bytes = static_cast<const int8_t *>(words.data());
  auto fits = [&](int64_t steps) {
    for (size_t first = 0; first < words.byteSize(); first += steps * rowBytes)
      for (int64_t half = 0; half < rowBytes; half += 2) {
        int positive = 0, negative = 0;
        for (int64_t i = 0; i < 2 * steps; ++i) {
          int8_t weight = bytes[first + i / 2 * rowBytes + half + i % 2];
          positive += std::max<int>(weight, 0);
          negative -= std::min<int>(weight, 0);
        }
        if (positive > limit || negative > limit)
          return false;
      }
    return true;
  };
  while (most > 0 && (words.shape().end()[-2] % most != 0 || !fits(most)))
    most /= 2;
  return most;
}

Tensor narrowedExactly(const Tensor &floats) {
  for (DType dtype : {DType::BF16, DType::F16}) {
    Tensor narrow = Tensor::uninitialized(dtype, floats.shape());
    auto *out = static_cast<uint16_t *>(narrow.data());
    auto fits = [&](float value) {
      auto bits = std::bit_cast<uint32_t>(value);
      if (dtype == DType::BF16) {
        *out++ = bits >> 16;
        return uint16_t(bits) == 0;
      }
      llvm::APFloat half(value);
      bool losesBits = false;
      half.convert(llvm::APFloat::IEEEhalf(), llvm::APFloat::rmTowardZero,
                   &losesBits);
      *out++ = half.bitcastToAPInt().getZExtValue();
      return !losesBits;
    };
    if (llvm::all_of(floats.values<float>(), fits))
      return narrow;
  }
  return floats;
}

BlockedWords::BlockedWords(const WordForm &form,
                           const QuantizedWeights &weights, int64_t blockSize)
    : words(makeWords(form, weights.integers.view,
                      [&](int64_t at) { return weights.centered(at); })),
      scales(perBlock(weights.scales, blockSize)) {
  words = words.reshaped({words.shape().end()[-2], words.shape().back()});
  if (weights.zeros.isEverywhere(weights.center()))
    return;
  offsets = perBlock(weights.zeros, blockSize);
  for (auto [offset, scale] :
       llvm::zip(offsets.values<float>(), scales.values<float>()))
    offset = (float(weights.center()) - offset) * scale;
}

} // namespace rlx
