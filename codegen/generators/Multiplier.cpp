#include "codegen/generators/Multiplier.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Dots.h"
#include "codegen/generators/Tile.h"

namespace rlx {

Multiplier::Multiplier(const Target &target, mlir::Operation *op)
    : target(target), sumType(widened(dtypeOf(op->getResult(0)))) {
  auto words = mlir::dyn_cast<WordMatmulOp>(op);
  if (!words)
    return;
  DType left = dtypeOf(words.getLhs());
  partSize = 4 / int64_t(byteSize(left));
  if (left == DType::U8) {
    form = Bytes;
    isShort = words.getShortSteps() > 0;
    bool pairs = isShort && words.getShortSteps() % 2 == 0 &&
                 shapeOf(words.getPanels()).end()[-2] % 2 == 0;
    leftParts = panelRows = pairs ? 2 : 1;
  } else if (left == DType::BF16) {
    form = Bf16;
  } else {
    form = left == DType::F32 ? FloatsByFields : BytesByNibbles;
    leftParts = 32 / words.getBits() / partSize;
    sumType = left == DType::F32 ? left : DType::I32;
  }
}

int64_t Multiplier::tileRows(int64_t vectors) const {
  int64_t spare = 0;
  if (form == FloatsByFields)
    spare = vectors;
  else if (form == BytesByNibbles || (form == Bytes && !target.hasByteDot))
    spare = form == Bytes && isShort && panelRows == 1 ? 2 : vectors + 3;
  return target.tileRows(vectors, spare);
}

void Multiplier::step(Vals &sums, Left left, llvm::ArrayRef<Vals> right) const {
  Emitter &e = *sums[0].emitter;
  size_t vectors = right[0].size();
  if (form == Elements || form == FloatsByFields) {
    for (int64_t part = 0; part < leftParts; ++part) {
      Vals factors = right[0];
      if (form == FloatsByFields)
        for (Val &factor : factors)
          factor = convert(signedField(factor, part, 32 / leftParts),
                           DType::I32, DType::F32);
      addOuterProduct(
          sums, [&](size_t row) { return left(row, part); }, factors);
    }
    return;
  }
  std::vector<Vals> columns(vectors);
  for (const Vals &row : right)
    for (auto [column, words] : llvm::zip(columns, row))
      if (form == BytesByNibbles)
        column = {words & 0x0f0f0f0f, (words >> 4) & 0x0f0f0f0f};
      else
        column.push_back(words);
  for (size_t row = 0; row * vectors < sums.size(); ++row) {
    Vals words;
    for (int64_t part = 0; part < leftParts; ++part)
      words.push_back(e.splat(left(row, part)));
    for (auto [i, column] : llvm::enumerate(columns)) {
      Val &sum = sums[row * vectors + i];
      sum = form == Bf16    ? dotBf16(target, sum, words[0], column[0])
            : form == Bytes ? dotBytes(target, sum, words, column, isShort)
                            : dotBytes(target, sum, column, words, true);
    }
  }
}

Val loadWord(Task &task, const Element *element, const Bindings &at,
             const Dim &variable, const Dim &first, int64_t size) {
  auto pointOf = [&](int64_t i) { return at.with(variable, first + i); };
  if (size == 1)
    return task.value(element, pointOf(0));
  if (Val word = task.word(element, pointOf(0), variable))
    return word;
  Val word;
  for (int64_t i = 0; i < size; ++i) {
    Val bits =
        convert(toStorage(task.value(element, pointOf(i)), element->dtype),
                size == 2 ? DType::U16 : DType::U8, DType::I32);
    word = word ? word | (bits << (32 / size * i)) : bits;
  }
  return word;
}

} // namespace rlx
