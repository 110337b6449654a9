#include "passes/target/PackProducts.h"
#include "passes/target/Passes.h"
#include "passes/Rewriting.h"

namespace rlx {

#define GEN_PASS_DEF_PACK
#include "passes/target/Passes.h.inc"

namespace {

mlir::Value packDepthwise(ConvOp conv, const Target &target) {
  Builder b(conv);
  Shape weights = shapeOf(conv.getWeights()), shape = shapeOf(conv.getInput());
  Dim outputs = weights[0];
  // Where a channel has several outputs, each reads its own repeat of it.
  mlir::Value input = b.cast(conv.getInput(), dtypeOf(conv));
  if (outputs != shape.back()) {
    Shape repeats = shape;
    repeats.emplace_back(1);
    input = b.reshape(input, repeats);
    repeats.back() = outputs / conv.getGroups();
    shape.back() = outputs;
    input = b.reshape(b.expand(input, repeats), shape);
  }
  mlir::Value filters =
      b.reshape(b.cast(conv.getWeights(), dtypeOf(conv)),
                {outputs, product(std::span(weights).subspan(2))});
  mlir::Value panels =
      b.make<PackOp>(b.permute(filters, {1, 0}), target.lanes(dtypeOf(conv)));
  return b.make<DepthwiseConvOp>(input, panels, conv.getWindow());
}

struct Pack : ForTarget<impl::PackBase<Pack>> {
  using ForTarget::ForTarget;

  void run(mlir::func::FuncOp function) override {
    ProductPacker products(target(), bf16 && target().hasBf16Dot);
    WeightSweeper sweeper(function);
    for (mlir::Operation &op : llvm::make_early_inc_range(function.front())) {
      mlir::Value packed;
      if (auto matmul = mlir::dyn_cast<MatmulOp>(op))
        packed = products.pack(matmul);
      else if (auto attention = mlir::dyn_cast<AttentionOp>(op))
        packed = products.pack(attention);
      else if (auto conv = mlir::dyn_cast<ConvOp>(op);
               conv && conv.getChannelsLast() &&
               shapeOf(conv.getWeights())[1] == 1)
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
