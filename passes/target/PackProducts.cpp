#include "passes/target/PackProducts.h"
#include "builder/Serial.h"
#include "dialect/Kernels.h"
#include "passes/Recognition.h"
#include "passes/Rewriting.h"
#include "passes/target/Words.h"

namespace rlx {
namespace {

using enum DType;

/// Taking words apart needs registers of its own, so their panel is at most one
/// vector wide for so many registers.
constexpr int64_t registersPerVectorOfWords = 8;

/// The products of more words than this are too seldom known to fit 16 bits.
constexpr int64_t maxShortSteps = 2;

bool isAddressing(mlir::Operation *op) {
  return op && op->getNumOperands() == 1 &&
         (op->hasTrait<trait::View>() || op->hasTrait<trait::Addressing>());
}

/// The im2col that `lhs` is a view of, or null.
Im2colOp patchesOf(mlir::Value lhs) {
  for (; isAddressing(lhs.getDefiningOp());
       lhs = lhs.getDefiningOp()->getOperand(0))
    if (auto patches = lhs.getDefiningOp<Im2colOp>())
      return patches;
  return nullptr;
}

/// A count that divides each run of steps that lie together in `lhs`.
Dim runOfSteps(mlir::Value lhs) {
  Im2colOp patches = patchesOf(lhs);
  if (!patches)
    return shapeOf(lhs).back();
  std::vector<int64_t> kernel = patches.getWindow().kernel;
  return patches.getChannelsLast()
             ? shapeOf(lhs).back() / llvm::product_of(kernel)
             : kernel.back();
}

/// How many steps lie together in memory, once fusion has had its say.
Dim longestRun(mlir::Value lhs, const Target &target) {
  Im2colOp patches = patchesOf(lhs);
  if (!patches)
    return keepsRows(lhs) ? shapeOf(lhs).back() : 1;
  Window window = patches.getWindow();
  Dim channels = shapeOf(patches.getInput()).back(), run = runOfSteps(lhs);
  if (!patches.getChannelsLast() ||
      !(channels == 1 || keepsRows(patches.getInput()) ||
        patches.wantsChannelsTogether(target.thresholds.channelsWorthACopy)))
    return 1;
  bool pixelsJoin = run == channels && window.dilations.back() == 1 &&
                    window.padBefore.back() == 0 && window.padAfter.back() == 0;
  return pixelsJoin ? run * window.kernel.back() : run;
}

/// Whether lanes along the sums do better than lanes across the columns.
bool suitsDots(Value lhs, const TensorType &type, const Target &target) {
  Dim columns = type.shape.back(), depth = lhs.dim(-1);
  int64_t lanes = target.lanes(F32);
  if (type.dtype != F32 || !columns.isConstant() ||
      columns.value() > lanes * 2 ||
      (lanes - 1 - type.shape.end()[-2]).isNonNegative())
    return false;
  // A sum that is as long as some input is taken to fill many vectors.
  constexpr int64_t likelySteps = 256;
  auto likely = [](const Dim &size) {
    return size.isConstant() ? size.value() : likelySteps;
  };
  return target.costInDots(
             columns.value(), likely(longestRun(unwrap(lhs), target)),
             likely(depth)) < target.costInPanels(F32, columns.value());
}

/// What `value` is a reshape of, if that dequantizes signed bytes with no zero
/// point and a scale for each block of `size`, on an axis of its own.
DequantizeOp blocksOfBytes(mlir::Value value, int64_t size) {
  auto reshape = value.getDefiningOp<ReshapeOp>();
  auto op =
      reshape ? reshape.getInput().getDefiningOp<DequantizeOp>() : nullptr;
  if (!op || typeOf(op.getInput()) != TensorType{I8, shapeOf(op)} ||
      rankOf(op) == 0 ||
      uniformValue(op.getZero()).value_or(1).as<double>() != 0)
    return nullptr;
  Shape blocks = shapeOf(op);
  return std::exchange(blocks.back(), 1) == size &&
                 shapeOf(op.getScale()) == blocks
             ? op
             : nullptr;
}

} // namespace

mlir::Value ProductPacker::pack(MatmulOp matmul) {
  Before b(matmul);
  Product product{b, b(matmul.getLhs()), b(matmul.getRhs()), typeOf(matmul)};
  auto &[_, lhs, rhs, type] = product;
  // With one right operand for all batches, they are just more rows.
  if (rlx::product(subShape(rhs.shape(), 0, rhs.rank() - 2)) == 1) {
    Dim rows = rlx::product(subShape(lhs.shape(), 0, lhs.rank() - 1));
    lhs = reshape(lhs, {rows, lhs.dim(-1)});
    rhs = reshape(rhs, {rhs.dim(-2), rhs.dim(-1)});
    type.shape = {rows, rhs.dim(-1)};
  }
  Value packed = packBlocks(product, matmul);
  if (!packed && rhs.dtype() != type.dtype)
    packed = packBytes(product);
  if (!packed && bf16 && type.dtype == F32)
    packed = packBf16(product);
  packed = reshape(packed ? packed : packElements(product), shapeOf(matmul));
  for (Value operand : {lhs, rhs})
    if (mlir::Operation *view = unwrap(operand).getDefiningOp())
      eraseIfUnused(view);
  return unwrap(packed);
}

mlir::Value ProductPacker::pack(AttentionOp attention) {
  if (!bf16 || dtypeOf(attention) != DType::F32 ||
      shapeOf(attention.getKey()).back() % 2 != 0)
    return {};
  Builder b(attention);
  mlir::Operation *copy = b.builder.clone(*attention);
  for (mlir::OpOperand &operand : copy->getOpOperands().take_front(3))
    operand.set(storedAs(operand.get(), BF16));
  return b.cast(Builder::infer(copy)->getResult(0), DType::F32);
}

Value ProductPacker::packElements(const Product &product) const {
  const auto &[b, lhs, rhs, type] = product;
  int64_t width =
      suitsDots(lhs, type, target)
          ? 1
          : target.panelWidth(type.dtype, lhs.dim(-1), type.shape.back());
  Value left = cast(lhs, type.dtype);
  return b.makeAs<PackedMatmulOp>(type, left,
                                  b.make<PackOp>(cast(rhs, type.dtype), width));
}

Value ProductPacker::panelsOfWords(Before &b, Value words) const {
  int64_t width = target.panelWidth(I32, words.dim(-2), words.dim(-1));
  int64_t vectors = target.vectorRegisters / registersPerVectorOfWords;
  return b.make<PackOp>(words, std::min(width, vectors * target.lanes(I32)));
}

Value ProductPacker::packBytes(const Product &product) {
  const auto &[b, lhs, rhs, type] = product;
  const WordForm &form = *WordForm::of(U8, 8);
  std::optional<StridedConstant> bytes = StridedConstant::of(unwrap(rhs));
  if (!bytes || rhs.dim(-2) % form.stepsPerWord() != 0)
    return {};
  // A CPU that only adds products in pairs does so in 16 bits.
  bool addsPairs = target.hasWordDot && !target.hasByteDot;
  bool lieTogether =
      runOfSteps(unwrap(lhs)) % (maxShortSteps * form.stepsPerWord()) == 0;
  auto &[panels, shortSteps] =
      packedWords[{recipeOf(unwrap(rhs)), lieTogether}];
  if (!panels) {
    Tensor words = wordsOfBytes(form, *bytes);
    if (addsPairs)
      shortSteps = provenShortSteps(words, lieTogether ? maxShortSteps : 1);
    // Or else in 32 bits, of bytes that were widened once and not at each use.
    if (addsPairs && shortSteps == 0)
      words = wordsOfBytes(*WordForm::of(I16, 8), *bytes);
    panels = unwrap(panelsOfWords(b, b.constant(words)));
  }
  mlir::Value left =
      dtypeOf(panels) == I16 ? storedAs(unwrap(lhs), I16) : unwrap(lhs);
  return b.makeAs<WordMatmulOp>(type, left, panels, mlir::ValueRange(),
                                form.bits, shortSteps);
}

/// The words of a matrix that only the run knows.
static Value pairRows(Value floats) {
  auto bitsOfRows = [&](int64_t first) {
    Value rows = slice(floats, -2, first, floats.dim(-2) / 2, 2);
    return cast(bitcast(cast(rows, BF16), U16), I32);
  };
  Value low = bitsOfRows(0);
  return apply(Function::Or, low,
               apply(Function::LeftShift, bitsOfRows(1), 16));
}

Value ProductPacker::packBf16(const Product &product) {
  const auto &[b, lhs, rhs, type] = product;
  const WordForm &form = *WordForm::of(BF16, 16);
  if (runOfSteps(unwrap(lhs)) % form.stepsPerWord() != 0)
    return {};
  std::optional<StridedConstant> floats = StridedConstant::of(unwrap(rhs));
  mlir::Value ofThisRun;
  mlir::Value &panels =
      floats ? packedWords[{recipeOf(unwrap(rhs)), false}].first : ofThisRun;
  if (!panels)
    panels = unwrap(panelsOfWords(
        b, floats ? b.constant(wordsOfBf16(form, *floats)) : pairRows(rhs)));
  mlir::Value left = storedAs(unwrap(lhs), BF16);
  return b.makeAs<WordMatmulOp>(type, left, panels, mlir::ValueRange(),
                                form.bits, 0);
}

Value ProductPacker::packBlocks(const Product &product, MatmulOp matmul) const {
  std::optional<QuantizedWeights> weights = unpackableWeights(matmul);
  if (!weights)
    return {};
  const auto &[b, lhs, rhs, type] = product;
  int64_t blockSize = weights->blockSize(rankOf(matmul) - 2);
  int64_t bits = bitWidth(weights->integers.values.dtype()) > 4 ? 8 : 4;
  DequantizeOp bytes = WordForm::of(I8, bits)
                           ? blocksOfBytes(matmul.getLhs(), blockSize)
                           : nullptr;
  BlockedWords blocked(*WordForm::of(bytes ? I8 : F32, bits), *weights,
                       blockSize);
  Value panels = panelsOfWords(b, b.constant(blocked.words));
  llvm::SmallVector<mlir::Value> scales{unwrap(b.make<PackOp>(
      b.constant(narrowedExactly(blocked.scales)), panels.dim(-1).value()))};

  Shape blocks{type.shape[0], blocked.scales.shape()[0]};
  auto sumBlocks = [&](Value x) {
    x = cast(reshape(x, {blocks[0], blocks[1], blockSize}), F32);
    return reshape(reduce(x, ReduceKind::Sum, {2}), blocks);
  };
  Value left = lhs;
  if (bytes) {
    scales.push_back(unwrap(reshape(b(bytes.getScale()), blocks)));
    scales.push_back(unwrap(sumBlocks(b(bytes.getInput()))));
    left = reshape(b(bytes.getInput()), lhs.shape());
  }
  Value sums = b.makeAs<WordMatmulOp>(type, left, panels, scales, bits, 0);
  if (!blocked.offsets)
    return sums;
  return sums +
         packElements({b, sumBlocks(lhs), b.constant(blocked.offsets), type});
}

mlir::Value ProductPacker::storedAs(mlir::Value value, DType dtype) {
  llvm::SmallVector<mlir::Operation *> chain;
  for (; isAddressing(value.getDefiningOp());
       value = chain.back()->getOperand(0))
    chain.push_back(value.getDefiningOp());
  mlir::OpBuilder builder(value.getContext());
  mlir::Value result = inputOf<CastOp>(value);
  if (!result || dtypeOf(result) != dtype || dtype != BF16) {
    mlir::Value &known = converted[value];
    builder.setInsertionPointAfterValue(value);
    if (!known)
      known = Builder(builder, value.getLoc()).cast(value, dtype);
    result = known;
  }
  for (mlir::Operation *op : llvm::reverse(chain)) {
    builder.setInsertionPointAfter(op);
    result = reapply(builder, op, result);
  }
  return result;
}

} // namespace rlx
