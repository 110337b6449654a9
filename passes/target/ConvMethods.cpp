#include "passes/target/ConvMethods.h"
#include "dialect/Kernels.h"

#include "llvm/ADT/SetVector.h"

namespace rlx {
namespace {

/// A wider window would be most of what a task copies.
constexpr int64_t maxPlanarSpan = 512;
/// Keeps the pass linear.
constexpr size_t maxOpsAhead = 16;

/// A larger pool is taken one axis at a time, or summed in parts.
constexpr int64_t maxPlanarPoolTaps = 32;

/// Whether a later op may want the result of `op` channels-last.
bool feedsWindows(mlir::Operation *op) {
  llvm::SmallSetVector<mlir::Operation *, maxOpsAhead> reached;
  reached.insert_range(op->getUsers());
  for (size_t i = 0; i < reached.size(); ++i) {
    if (i == maxOpsAhead || mlir::isa<ConvOp, PoolOp, PermuteOp>(reached[i]))
      return true;
    reached.insert_range(reached[i]->getUsers());
  }
  return false;
}

/// Whether the rows of the input lie together, and are long enough.
bool canStayPlanar(mlir::Operation *op, const Window &window,
                   const Target &target) {
  mlir::Value input = op->getOperand(0), result = op->getResult(0);
  int64_t lanes = target.lanes(DType::F32);
  return !target.gpu && dtypeOf(result) == DType::F32 &&
         (shapeOf(input)[1] == 1 || keepsRows(input)) &&
         !(2 * lanes - 1 - shapeOf(result).back()).isNonNegative() &&
         (maxPlanarSpan - window.span(window.rank() - 1)).isNonNegative() &&

         llvm::all_of(llvm::drop_end(window.dilations),
                      [](int64_t dilation) { return dilation == 1; }) &&
         *llvm::max_element(window.strides) <= 2;
}

} // namespace

bool staysPlanar(ConvOp conv, const Target &target) {
  Shape weights = shapeOf(conv.getWeights());
  if (!isStatic(weights) || product(weights) == 0 ||
      !canStayPlanar(conv, conv.getWindow(), target))
    return false;
  int64_t outputs = weights[0].value(), lanes = target.lanes(DType::F32);
  return outputs <= lanes / 2 ||
         (outputs / conv.getGroups() <= lanes && !feedsWindows(conv));
}

bool staysPlanar(PoolOp pool, const Target &target) {
  Window window = pool.getWindow();
  return llvm::product_of(window.kernel, 1.0) <= maxPlanarPoolTaps &&
         window.dilations.back() == 1 && canStayPlanar(pool, window, target) &&
         !feedsWindows(pool);
}

bool hasSmallGroups(ConvOp conv, const Target &target) {
  Shape weights = shapeOf(conv.getWeights());
  if (conv.getGroups() == 1 || weights[1] == 1)
    return conv.getGroups() > 1;
  return dtypeOf(conv) == DType::F32 && weights[1].isConstant() &&
         weights[1] != 0 && weights[0] == weights[1] * conv.getGroups() &&
         target.lanes(DType::F32) % weights[1].value() == 0;
}

} // namespace rlx
