#include "passes/target/StridedConstant.h"
#include "dialect/ShapeRules.h"

namespace rlx {
namespace {

using Digits = StridedConstant::Digits;

/// Deals the digits out to axes of the given sizes, splitting them as needed.
std::optional<std::vector<Digits>> regroup(const std::vector<Digits> &axes,
                                           llvm::ArrayRef<int64_t> sizes) {
  Digits pending;
  for (const Digits &axis : axes)
    for (StridedConstant::Digit digit : axis) {
      if (!pending.empty() &&
          pending.back().stride == digit.size * digit.stride)
        digit.size *= pending.pop_back_val().size;
      pending.push_back(digit);
    }
  std::vector<Digits> result(sizes.size());
  for (size_t axis = sizes.size(); axis-- > 0;)
    for (int64_t missing = sizes[axis]; missing > 1;) {
      auto [size, stride] = pending.pop_back_val();
      int64_t taken = std::min(size, missing);
      if (size % taken != 0 || missing % taken != 0)
        return std::nullopt;
      if (taken < size)
        pending.push_back({size / taken, stride * taken});
      result[axis].insert(result[axis].begin(), {taken, stride});
      missing /= taken;
    }
  return result;
}

} // namespace

std::optional<StridedConstant> StridedConstant::of(mlir::Value value) {
  llvm::SmallVector<mlir::Operation *> chain;
  mlir::Operation *op = value.getDefiningOp();
  for (; op && op->hasTrait<trait::Rearranging>();
       op = op->getOperand(0).getDefiningOp())
    chain.push_back(op);
  auto constant = mlir::dyn_cast_if_present<ConstantOp>(op);
  if (!constant || constant.getValue().empty())
    return std::nullopt;
  chain.push_back(constant);

  std::optional<std::vector<Digits>> axes{
      {Digits{{constant.getValue().size(), 1}}}};
  for (mlir::Operation *step : llvm::reverse(chain)) {
    Shape shape = shapeOf(step->getResult(0));
    if (!isStatic(shape))
      return std::nullopt;
    auto permute = mlir::dyn_cast<PermuteOp>(step);
    axes = permute ? permuted(*axes, permute.getAxes())
                   : regroup(*axes, staticSizes(shape));
    if (!axes)
      return std::nullopt;
  }
  return StridedConstant{constant, *axes};
}

std::vector<int64_t> StridedConstant::offsets(size_t begin, size_t end) const {
  std::vector<int64_t> table{0};
  for (const Digits &axis : llvm::ArrayRef(axes).slice(begin, end - begin))
    for (Digit digit : axis) {
      std::vector<int64_t> longer;
      longer.reserve(table.size() * digit.size);
      for (int64_t offset : table)
        for (int64_t i = 0; i < digit.size; ++i)
          longer.push_back(offset + i * digit.stride);
      table = std::move(longer);
    }
  return table;
}

bool isWeights(mlir::Operation *op) {
  if (mlir::isa<PackOp, WinogradPackOp>(op))
    return StridedConstant::of(op->getOperand(0)).has_value();
  return mlir::isa<ConstantOp>(op);
}

} // namespace rlx
