#include "codegen/Passes.h"
#include "codegen/TargetPass.h"
#include "dialect/Builder.h"

namespace rlx {
namespace {

mlir::Value packMatmul(MatmulOp matmul, const Target &target) {
  Builder b(matmul);
  mlir::Value lhs = matmul.getLhs(), rhs = matmul.getRhs();
  TensorType type = typeOf(matmul);
  Shape left = shapeOf(lhs), right = shapeOf(rhs);
  // With one right operand for all batches, they are just more rows.
  if (product(std::span(right).first(right.size() - 2)) == 1) {
    Dim rows = product(std::span(left).first(left.size() - 1));
    lhs = b.reshape(lhs, {rows, left.back()});
    rhs = b.reshape(rhs, {right.end()[-2], right.back()});
    type.shape = {rows, right.back()};
  }
  mlir::Value panels = b.make<PackOp>(
      rhs, target.panelWidth(type.dtype, left.back(), right.back()));
  return b.reshape(b.makeAs<PackedMatmulOp>(type, lhs, panels),
                   shapeOf(matmul));
}

mlir::Value packDepthwise(ConvOp conv, const Target &target) {
  Builder b(conv);
  Shape weights = shapeOf(conv.getWeights()), shape = shapeOf(conv.getInput());
  Dim outputs = weights[0];
  // Where a channel has several outputs, each reads its own repeat of it.
  mlir::Value input = conv.getInput();
  if (outputs != shape.back()) {
    Shape repeats = shape;
    repeats.emplace_back(1);
    input = b.reshape(input, repeats);
    repeats.back() = outputs / conv.getGroups();
    shape.back() = outputs;
    input = b.reshape(b.expand(input, repeats), shape);
  }
  mlir::Value filters = b.reshape(
      conv.getWeights(), {outputs, product(std::span(weights).subspan(2))});
  mlir::Value panels =
      b.make<PackOp>(b.permute(filters, {1, 0}), target.lanes(dtypeOf(conv)));
  return b.make<DepthwiseConvOp>(input, panels, conv.getWindow());
}

struct Pack : TargetPass<Pack> {
  static constexpr auto name = "rlx-pack";
  static constexpr auto description =
      "Give each matmul, and each channels-last depthwise conv, its right "
      "operand in panels as wide as the CPU's register tile";

  void run(mlir::func::FuncOp function) {
    Target target = this->target();
    for (mlir::Operation &op : llvm::make_early_inc_range(function.front())) {
      mlir::Value packed;
      if (auto matmul = mlir::dyn_cast<MatmulOp>(op))
        packed = packMatmul(matmul, target);
      else if (auto conv = mlir::dyn_cast<ConvOp>(op);
               conv && conv.getChannelsLast() &&
               shapeOf(conv.getWeights())[1] == 1)
        packed = packDepthwise(conv, target);
      else
        continue;
      op.getResult(0).replaceAllUsesWith(packed);
      op.erase();
    }
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createPack(const TargetName &target) {
  return Pack::create(target);
}

} // namespace rlx
