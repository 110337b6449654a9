#include "passes/target/PackProducts.h"
#include "passes/target/Words.h"
#include "passes/Recognition.h"
#include "passes/Rewriting.h"

namespace rlx {
namespace {

using enum Function;

bool isAddressing(mlir::Operation *op) {
  return op && op->getNumOperands() == 1 &&
         (op->hasTrait<trait::View>() || mlir::isa<Im2colOp>(op));
}

/// A count that divides each run of steps that lie together in `lhs`.
Dim runOfSteps(mlir::Value lhs) {
  for (mlir::Value value = lhs; isAddressing(value.getDefiningOp());
       value = value.getDefiningOp()->getOperand(0))
    if (auto patches = value.getDefiningOp<Im2colOp>()) {
      std::vector<int64_t> kernel = patches.getWindow().kernel;
      return patches.getChannelsLast()
                 ? shapeOf(lhs).back() / llvm::product_of(kernel)
                 : kernel.back();
    }
  return shapeOf(lhs).back();
}

/// The bytes and the scales of `reshape(cast(bytes) * scales)`, if the scales
/// are for blocks of the last axis.
std::pair<mlir::Value, mlir::Value> blocksOfBytes(mlir::Value value) {
  mlir::Value scaled = inputOf<ReshapeOp>(value);
  mlir::Value bytes = inputOf<CastOp>(inputOf<MulOp>(scaled));
  if (!bytes || dtypeOf(bytes) != DType::I8 || shapeOf(bytes).empty() ||
      shapeOf(bytes) != shapeOf(scaled))
    return {};
  mlir::Value scales = scaled.getDefiningOp()->getOperand(1);
  Shape blocks = shapeOf(bytes);
  blocks.back() = 1;
  return shapeOf(scales) == blocks ? std::pair(bytes, scales)
                                   : std::pair<mlir::Value, mlir::Value>();
}

} // namespace

mlir::Value ProductPacker::pack(MatmulOp matmul) {
  Product product{Builder(matmul), matmul.getLhs(), matmul.getRhs(),
                  typeOf(matmul)};
  auto &[b, lhs, rhs, type] = product;
  Shape left = shapeOf(lhs), right = shapeOf(rhs);
  // With one right operand for all batches, they are just more rows.
  if (rlx::product(std::span(right).first(right.size() - 2)) == 1) {
    Dim rows = rlx::product(std::span(left).first(left.size() - 1));
    lhs = b.reshape(lhs, {rows, left.back()});
    rhs = b.reshape(rhs, {right.end()[-2], right.back()});
    type.shape = {rows, right.back()};
  }
  mlir::Value packed = packBlocks(product, matmul);
  if (!packed && dtypeOf(rhs) != type.dtype)
    packed = packBytes(product);
  if (!packed && bf16 && type.dtype == DType::F32)
    packed = packBf16(product);
  packed = b.reshape(packed ? packed : packElements(product), shapeOf(matmul));
  for (mlir::Value operand : {lhs, rhs})
    if (mlir::Operation *reshape = operand.getDefiningOp())
      eraseIfUnused(reshape);
  return packed;
}

mlir::Value ProductPacker::pack(AttentionOp attention) {
  if (!bf16 || dtypeOf(attention) != DType::F32 ||
      shapeOf(attention.getKey()).back() % 2 != 0)
    return {};
  Builder b(attention);
  mlir::Operation *copy = b.builder.clone(*attention);
  for (mlir::OpOperand &operand : copy->getOpOperands().take_front(3))
    operand.set(narrow(operand.get()));
  return b.cast(Builder::infer(copy)->getResult(0), DType::F32);
}

mlir::Value ProductPacker::packElements(Product &product) const {
  auto &[b, lhs, rhs, type] = product;
  int64_t width =
      target.panelWidth(type.dtype, shapeOf(lhs).back(), type.shape.back());
  mlir::Value left = b.cast(lhs, type.dtype);
  return b.makeAs<PackedMatmulOp>(
      type, left, b.make<PackOp>(b.cast(rhs, type.dtype), width));
}

mlir::Value ProductPacker::panelsOfWords(Product &product,
                                         mlir::Value words) const {
  int64_t width = target.panelWidth(DType::I32, shapeOf(words).end()[-2],
                                    shapeOf(words).back());
  // Taking words apart needs registers of its own.
  int64_t most = target.vectorRegisters / 8 * target.lanes(DType::I32);
  return product.b.make<PackOp>(words, std::min(width, most));
}

mlir::Value ProductPacker::packBytes(Product &product) const {
  auto &[b, lhs, rhs, type] = product;
  std::optional<StridedConstant> bytes = StridedConstant::of(rhs);
  if (!bytes || shapeOf(rhs).end()[-2] % 4 != 0)
    return {};
  Tensor words = wordsOfBytes(*bytes);
  int64_t shortSteps =
      target.hasByteDot || !target.hasWordDot
          ? 0
          : provenShortSteps(words, runOfSteps(lhs) % 8 == 0 ? 2 : 1);
  return b.makeAs<WordMatmulOp>(type, lhs,
                                panelsOfWords(product, b.constant(words)),
                                mlir::ValueRange(), 8, shortSteps);
}

mlir::Value ProductPacker::packBf16(Product &product) {
  auto &[b, lhs, rhs, type] = product;
  if (runOfSteps(lhs) % 2 != 0)
    return {};
  mlir::Value words;
  if (std::optional<StridedConstant> floats = StridedConstant::of(rhs)) {
    words = b.constant(wordsOfBf16(*floats));
  } else {
    int64_t axis = rankOf(rhs) - 2;
    auto bitsOfRows = [&](Builder &in, mlir::Value all, int64_t first) {
      mlir::Value rows = in.cast(
          in.slice(all, axis, first, shapeOf(all)[axis] / 2, 2), DType::BF16);
      return in.cast(in.makeAs<BitcastOp>({DType::U16, shapeOf(rows)}, rows),
                     DType::I32);
    };
    mlir::Value low = bitsOfRows(b, rhs, 0);
    words = b.apply(Or, {low, b.apply(LeftShift, bitsOfRows(b, rhs, 1), 16)});
  }
  mlir::Value left = narrow(lhs);
  return b.makeAs<WordMatmulOp>(type, left, panelsOfWords(product, words),
                                mlir::ValueRange(), 16, 0);
}

mlir::Value ProductPacker::packBlocks(Product &product, MatmulOp matmul) const {
  std::optional<QuantizedWeights> weights = unpackableWeights(matmul);
  if (!weights)
    return {};
  auto &[b, lhs, rhs, type] = product;
  int64_t blockSize = weights->blockSize(rankOf(matmul) - 2);
  auto [bytes, byteScales] = blocksOfBytes(matmul.getLhs());
  bool takesBytes =
      bytes && shapeOf(bytes).back() == blockSize && weights->half <= 8;
  BlockedWords blocked(*weights, blockSize, takesBytes);
  mlir::Value panels = panelsOfWords(product, b.constant(blocked.words));
  llvm::SmallVector<mlir::Value> scales{b.make<PackOp>(
      b.constant(blocked.scales), shapeOf(panels).back().value())};

  Shape blocks{type.shape[0], blocked.scales.shape()[0]};
  auto sumBlocks = [&](Builder &in, mlir::Value x) {
    x = in.reshape(x, {blocks[0], blocks[1], blockSize});
    return in.reshape(in.make<ReduceOp>(in.cast(x, DType::F32), ReduceKind::Sum,
                                        llvm::ArrayRef<int64_t>(2)),
                      blocks);
  };
  if (takesBytes)
    llvm::append_values(scales, b.reshape(byteScales, blocks),
                        sumBlocks(b, bytes));
  mlir::Value sums = b.makeAs<WordMatmulOp>(
      type, takesBytes ? b.reshape(bytes, shapeOf(lhs)) : lhs, panels, scales,
      blocked.bits, 0);
  if (!blocked.offsets)
    return sums;
  Product offsets{b, sumBlocks(b, lhs), b.constant(blocked.offsets), type};
  return b.apply(Add, {sums, packElements(offsets)});
}

mlir::Value ProductPacker::narrow(mlir::Value value) {
  llvm::SmallVector<mlir::Operation *> chain;
  for (; isAddressing(value.getDefiningOp());
       value = chain.back()->getOperand(0))
    chain.push_back(value.getDefiningOp());
  mlir::OpBuilder builder(value.getContext());
  mlir::Value result = inputOf<CastOp>(value);
  if (!result || dtypeOf(result) != DType::BF16) {
    mlir::Value &known = narrowed[value];
    builder.setInsertionPointAfterValue(value);
    if (!known)
      known = Builder(builder, value.getLoc()).cast(value, DType::BF16);
    result = known;
  }
  for (mlir::Operation *op : llvm::reverse(chain)) {
    builder.setInsertionPointAfter(op);
    result = reapply(builder, op, result);
  }
  return result;
}

} // namespace rlx
