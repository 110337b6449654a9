#include "codegen/generators/Microkernel.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Dots.h"
#include "ir/Fail.h"

namespace rlx {

using enum DType;

constexpr int lowHalves = 0x0f0f0f0f;

Microkernel::Microkernel(const Target &target, DType dtype, int64_t panelWidth)
    : target(target), sumType(widened(dtype)), panelWidth(panelWidth) {}

Microkernel::Microkernel(const Target &target, const WordForm &form,
                         int64_t panelWidth)
    : target(target), form(&form), sumType(form.sums), panelWidth(panelWidth),
      partSize(target.wordBytes / int64_t(byteSize(form.left))) {
  leftParts = form.stepsPerWord() / partSize;
}

Microkernel Microkernel::of(const Target &target, mlir::Operation *op) {
  Shape panels = shapeOf(op->getOperand(1));
  int64_t width = panels.back().value();
  DType dtype = dtypeOf(op->getResult(0));
  // A tile needs a few rows, so a row can take only a share of the registers.
  constexpr int64_t leastRows = 4;
  if (width % target.lanes(dtype) != 0 ||
      width / target.lanes(dtype) > target.vectorRegisters / leastRows)
    invalid("panels of width {0} were packed for another CPU", width);
  auto words = mlir::dyn_cast<WordMatmulOp>(op);
  if (!words)
    return {target, dtype, width};
  Microkernel result(
      target, *WordForm::of(dtypeOf(words.getLhs()), words.getBits()), width);
  result.isShort = result.form->left == U8 && words.getShortSteps() > 0;
  // Two rows of words then share one widening of their 16-bit sums.
  if (result.isShort && words.getShortSteps() % 2 == 0 &&
      panels.end()[-2] % 2 == 0)
    result.leftParts = result.panelRows = 2;
  return result;
}

/// Beside the sums, a row of the panel and one left value.
int64_t Microkernel::spareRegisters() const {
  if (!form || form->left == BF16 || (form->left == U8 && target.hasByteDot))
    return 0;
  // Each product is made apart from its sum.
  if (form->left == I16)
    return 1;
  if (flipsSigns())
    return vectors() + 1;
  // A row of words stays while each field of it becomes a row of floats.
  if (form->left == F32)
    return vectors();
  // The words stay while their halves are taken, with a mask.
  if (stepsInShorts())
    return vectors() + 1;
  // Bytes are multiplied into 16 bits, and those widened by a vector of ones.
  constexpr int64_t productsAndOnes = 2;
  if (isShort && panelRows == 1)
    return productsAndOnes;
  // Otherwise both operands come in two halves.
  int64_t secondHalves = vectors() + 1;
  return secondHalves + productsAndOnes;
}

bool Microkernel::flipsSigns() const {
  return form && form->left == U8 && target.hasSignedByteDot &&
         !target.hasByteDot;
}

int64_t Microkernel::stepsInShorts() const {
  // Each step adds four products of at most 15 * 128 to a sum.
  constexpr int64_t most = INT16_MAX / (4 * 15 * 128);
  bool onlyAddsPairs =
      target.isExact && target.hasWordDot && !target.hasByteDot;
  return form && form->left == I8 && onlyAddsPairs ? most : 0;
}

int64_t Microkernel::tileRows() const {
  return target.tileRows(vectors(), spareRegisters());
}

Val Microkernel::loadLeft(Site &site, const Element *left, const Bindings &at,
                          const Dim &variable, const Dim &number) const {
  auto pointOf = [&](int64_t i) {
    return at.with(variable, number * partSize + i);
  };
  if (partSize == 1)
    return site.value(left, pointOf(0));
  if (Val word = site.word(left, pointOf(0), variable))
    return word;
  Val word;
  for (int64_t i = 0; i < partSize; ++i) {
    Val bits = convert(toStorage(site.value(left, pointOf(i)), left->dtype),
                       partSize == 2 ? U16 : U8, I32);
    word = word ? word | (bits << (32 / partSize * i)) : bits;
  }
  return word;
}

Val Microkernel::loadLeft(const Buffer &row, const Dim &offset) const {
  return partSize == 1 ? row.load(offset) : row.loadWord(offset);
}

Val Microkernel::loadRight(Site &site, const Element *packed,
                           const PanelIndex &index, const Bindings &at,
                           const Lanes &lanes) const {
  Dim panel = lanes.begin / panelWidth;
  // A vector that a dynamic count leaves unused stays in the panels too.
  if (!lanes.count.isConstant())
    panel = min(panel, site.formula.extentOf(index.panel) - 1);
  Lanes whole{lanes.begin % panelWidth, site.e.width()};
  return site.value(packed,
                    at.with(index.panel, panel).with(index.inPanel, whole));
}

void Microkernel::forEachPanel(Emitter &e, const Dim &count,
                               llvm::function_ref<void(Columns)> body) const {
  e.loop(0, ceilDiv(count, panelWidth),
         [&](const Dim &panel) { e.block(panel, panelWidth, count, body); });
}

ScratchPanels::ScratchPanels(const Microkernel &microkernel, Val memory,
                             const Dim &depth)
    : steps(ceilDiv(depth, microkernel.partSize)), microkernel(microkernel),
      buffer{memory, microkernel.form ? I32 : microkernel.sumType} {}

Dim ScratchPanels::addressOf(const Dim &step, const Lanes &lanes) const {
  int64_t width = microkernel.panelWidth;
  return (lanes.begin / width * steps + step) * width + lanes.begin % width +
         Emitter::lane();
}

/// Rows `2 * pair` and the next of a bf16 matrix as words. A last row on its
/// own is paired with zeros.
static Val pairOfRows(Site &site, const Element *matrix, const Bindings &at,
                      const Dim &row, const Dim &pair) {
  auto bitsOf = [&](const Dim &position) {
    return reinterpret(site.value(matrix, at.with(row, position)), F32, I32);
  };
  Dim count = site.formula.extentOf(row), second = 2 * pair + 1;
  Val low = (bitsOf(2 * pair) >> 16) & 0xffff;
  if (count % 2 == 0)
    return low | bitsOf(second);
  return choose(site.e.test({{second, count}}),
                low | bitsOf(min(second, count - 1)), low);
}

void ScratchPanels::fill(Site &site, const Element *matrix, const Bindings &at,
                         const Dim &row, const Dim &column) const {
  microkernel.forEachPanel(
      site.e, site.formula.extentOf(column), [&](Columns columns) {
        site.e.loop(0, steps, [&](const Dim &step) {
          for (const Lanes &lanes : columns) {
            Bindings there = at.with(column, lanes);
            buffer.store(microkernel.form
                             ? pairOfRows(site, matrix, there, row, step)
                             : site.value(matrix, there.with(row, step)),
                         addressOf(step, lanes));
          }
        });
      });
}

Val ScratchPanels::load(const Dim &step, const Lanes &lanes) const {
  return buffer.load(addressOf(step, lanes));
}

RegisterTile::RegisterTile(Emitter &e, const Microkernel &microkernel,
                           size_t rows, Columns columns)
    : sums((rows + microkernel.flipsSigns()) * columns.size(),
           e.splat(literal(e, 0, microkernel.sumType))),
      e(e), microkernel(microkernel), rows(rows), columns(columns) {}

void RegisterTile::step(Left left, Right right) {
  std::vector<Vals> loaded(microkernel.panelRows);
  for (auto [panelRow, vectors] : llvm::enumerate(loaded))
    for (const Lanes &lanes : columns)
      vectors.push_back(right(int64_t(panelRow), lanes));
  const WordForm *form = microkernel.form;
  if (microkernel.flipsSigns())
    return addFlippedProducts(left, loaded);
  if (microkernel.stepsInShorts())
    return addShortProducts(left, loaded[0]);
  if (form && form->left != F32 && form->left != I16)
    return addDotProducts(left, loaded);
  for (int64_t part = 0; part < microkernel.leftParts; ++part) {
    Vals factors = loaded[0];
    if (form)
      for (Val &words : factors)
        words = form->left == I16
                    ? widenBytePairs(words)
                    : convert(signedField(words, part, form->bits), I32, F32);
    addOuterProduct([&](size_t row) { return left(row, part); }, factors);
  }
}

void RegisterTile::addOuterProduct(llvm::function_ref<Val(size_t)> left,
                                   llvm::ArrayRef<Val> right) {
  Val *sum = sums.begin();
  for (size_t row = 0; row < rows; ++row) {
    Val element = e.splat(left(row));
    for (Val vector : right) {
      *sum = microkernel.partSize == 1
                 ? multiplyAdd(element, vector, *sum)
                 : dotHalves(microkernel.target, *sum, element, vector);
      ++sum;
    }
  }
}

void RegisterTile::addFlippedProducts(Left left, llvm::ArrayRef<Vals> right) {
  constexpr auto signBits = int32_t(0x80808080);
  for (auto [part, panelRow] : llvm::enumerate(right)) {
    Val *sum = sums.begin();
    for (size_t row = 0; row <= rows; ++row) {
      Val bytes = row < rows ? e.splat(left(row, int64_t(part))) ^ signBits
                             : sum->like(signBits);
      for (Val words : panelRow) {
        *sum = dotSignedBytes(microkernel.target, *sum, bytes, words);
        ++sum;
      }
    }
  }
}

void RegisterTile::addShortProducts(Left left, llvm::ArrayRef<Val> words) {
  for (int64_t part = 0; part < microkernel.leftParts; ++part) {
    Vals weights;
    for (Val word : words)
      weights.push_back((part ? word >> 4 : word) & lowHalves);
    Val *sum = sums.begin();
    for (size_t row = 0; row < rows; ++row) {
      Val bytes = e.splat(left(row, part));
      for (Val column : weights) {
        *sum = dotBytesInShorts(microkernel.target, *sum, column, bytes);
        ++sum;
      }
    }
  }
}

void RegisterTile::widen() {
  for (Val &sum : sums)
    sum = widenShorts(microkernel.target, sum);
}

void RegisterTile::addDotProducts(Left left, llvm::ArrayRef<Vals> right) {
  const Target &target = microkernel.target;
  const WordForm &form = *microkernel.form;
  // For each column, one word for each left part.
  std::vector<Vals> weights(columns.size());
  for (const Vals &panelRow : right)
    for (auto [column, words] : llvm::zip(weights, panelRow))
      if (form.bits == 4)
        column = {words & lowHalves, (words >> 4) & lowHalves};
      else
        column.push_back(words);
  Val *sum = sums.begin();
  for (size_t row = 0; row < rows; ++row) {
    Vals parts;
    for (int64_t part = 0; part < microkernel.leftParts; ++part)
      parts.push_back(e.splat(left(row, part)));
    for (const Vals &column : weights) {
      if (form.left == BF16)
        *sum = dotBf16(target, *sum, parts[0], column[0]);
      else if (form.left == U8)
        *sum = dotBytes(target, *sum, parts, column, microkernel.isShort);
      else if (target.hasSignedByteDot)
        for (auto [bytes, words] : llvm::zip_equal(parts, column))
          *sum = dotSignedBytes(target, *sum, bytes, words);
      else // The weights are the unsigned side, and too small to overflow.
        *sum = dotBytes(target, *sum, column, parts, /*isShort=*/true);
      ++sum;
    }
  }
}

void RegisterTile::add(const RegisterTile &part) {
  for (auto [total, sum] : llvm::zip_equal(sums, part.sums))
    total = total + sum;
}

void RegisterTile::addScaled(const RegisterTile &block,
                             llvm::function_ref<Val(const Lanes &)> ofColumns,
                             llvm::function_ref<Val(size_t, size_t)> ofRow) {
  Vals scales = llvm::map_to_vector(columns, ofColumns);
  int bias = block.microkernel.form->bias;
  for (auto [i, total] : llvm::enumerate(sums)) {
    Val sum = block.sums[i], scale = scales[i % columns.size()];
    if (size_t row = i / columns.size(); bias) {
      sum = convert(sum, I32, F32) - ofRow(row, 2) * bias;
      scale = scale * ofRow(row, 1);
    }
    total = multiplyAdd(sum, scale, total);
  }
}

void RegisterTile::visitSum(size_t number, Visit visit) const {
  size_t column = number % columns.size();
  Val sum = sums[number];
  if (microkernel.flipsSigns())
    sum = sum - sums[rows * columns.size() + column];
  visit(number / columns.size(), columns[column], sum);
}

void RegisterTile::forEachSum(Visit visit) const {
  for (size_t i = 0; i < rows * columns.size(); ++i)
    visitSum(i, visit);
}

void RegisterTile::interleaveSums(Visit visit) const {
  e.interleave(rows * columns.size(), [&](size_t i) { visitSum(i, visit); });
}

} // namespace rlx
