#include "passes/Quantized.h"
#include "passes/Rewriting.h"
#include "passes/StridedConstant.h"
#include "passes/target/ConvMethods.h"
#include "passes/target/PackProducts.h"
#include "passes/target/Passes.h"

namespace rlx {

#define GEN_PASS_DEF_PACK
#include "passes/target/Passes.h.inc"

namespace {

mlir::Value packDepthwise(ConvOp conv, const Target &target) {
  Before b(conv);
  DType dtype = dtypeOf(conv);
  Value input = cast(b(conv.getInput()), dtype), weights = b(conv.getWeights());
  Dim outputs = weights.dim(0);
  // Where a channel has several outputs, each reads its own repeat of it.
  if (outputs != input.dim(-1)) {
    Shape shape = input.shape(), pixels = subShape(shape, 0, input.rank() - 1);
    input = expand(reshape(input, join({shape, {1}})),
                   join({shape, {outputs / conv.getGroups()}}));
    input = reshape(input, join({pixels, {outputs}}));
  }
  Dim taps = product(subShape(weights.shape(), 2, weights.rank()));
  Value filters =
      permute(reshape(cast(weights, dtype), {outputs, weights.dim(1), taps}),
              {2, 1, 0});
  filters = reshape(filters, {taps * weights.dim(1), outputs});
  Value panels = b.make<PackOp>(filters, target.lanes(dtype));
  return unwrap(b.make<DepthwiseConvOp>(input, panels, conv.getWindow()));
}

/// A shader takes any layout, but reads rows of weights fastest. Null if they
/// are not constant, or are stored so.
mlir::Value packAsRows(MatmulOp matmul) {
  mlir::Value weights = matmul.getRhs();
  if (weights.getDefiningOp<ConstantOp>() || !StridedConstant::of(weights) ||
      dtypeOf(weights) != dtypeOf(matmul) || product(shapeOf(weights)) == 0)
    return {};
  Builder b(matmul);
  return b.makeAs<PackedMatmulOp>(
      typeOf(matmul), matmul.getLhs(),
      b.make<PackOp>(weights, shapeOf(weights).back().value()));
}

struct Pack : ForTarget<impl::PackBase<Pack>> {
  using ForTarget::ForTarget;

  void run(mlir::func::FuncOp function) override {
    recognizeQuantization(function);
    ProductPacker products(target(), bf16 && target().hasBf16Dot);
    WeightSweeper sweeper(function);
    for (mlir::Operation &op : llvm::make_early_inc_range(function.front())) {
      mlir::Value packed;
      if (auto matmul = mlir::dyn_cast<MatmulOp>(op))
        packed = target().gpu ? packAsRows(matmul) : products.pack(matmul);
      else if (auto attention = mlir::dyn_cast<AttentionOp>(op))
        packed = target().gpu ? nullptr : products.pack(attention);
      else if (auto conv = mlir::dyn_cast<ConvOp>(op);
               conv && conv.getChannelsLast() &&
               (shapeOf(conv.getWeights())[1] == 1 ||
                hasSmallGroups(conv, target())))
        packed = packDepthwise(conv, target());
      if (!packed)
        continue;
      Dim weights = product(shapeOf(op.getOperand(1)));
      replaceAndErase(&op, packed);
      sweeper.noteReplaced(weights.isConstant() ? weights.value() : 0);
    }
    sweeper.sweep();
  }
};

} // namespace
} // namespace rlx
