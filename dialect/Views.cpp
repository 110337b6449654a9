// What fusion needs to know of the ops that only change an index.

#include "dialect/Ops.h"

namespace rlx {
namespace {

/// The axis along which neighbours lie side by side, or -1 for one element.
int64_t lastLongAxis(mlir::Value tensor) {
  Shape shape = shapeOf(tensor);
  while (!shape.empty() && shape.back() == 1)
    shape.pop_back();
  return std::ssize(shape) - 1;
}

} // namespace

int64_t ReshapeOp::indexGrowth() {
  Shape from = shapeOf(getInput()), to = shapeOf(getResult());
  llvm::erase(from, 1);
  llvm::erase(to, 1);
  auto [first, firstTo] = llvm::mismatch(from, to);
  auto last = std::mismatch(from.rbegin(), std::make_reverse_iterator(first),
                            to.rbegin(), std::make_reverse_iterator(firstTo));
  // Each regrouped axis but the first is a remainder.
  return std::max<int64_t>(2 * (last.first.base() - first) - 1, 1);
}

/// A remainder repeats its operand twice, and a reflection five times. Any mode
/// but the constant one reads once more, for the middle of a row.
int64_t PadOp::indexGrowth() {
  return getMode() == PadMode::Reflect ? 6
         : getMode() == PadMode::Wrap  ? 3
         : getMode() == PadMode::Edge  ? 2
                                       : 1;
}

Access ExpandOp::accessOf(unsigned) {
  for (auto [from, to] : llvm::zip(shapeOf(getInput()), shapeOf(getResult())))
    if (stretches(from, to))
      return Access::Repeated;
  return Access::Once;
}

bool ExpandOp::keepsRows() {
  int64_t axis = lastLongAxis(getResult());
  return axis < 0 || axis == lastLongAxis(getInput());
}

bool PermuteOp::keepsRows() {
  int64_t axis = lastLongAxis(getResult());
  return axis < 0 || getAxes()[axis] == lastLongAxis(getInput());
}

bool SliceOp::keepsRows() {
  int64_t axis = lastLongAxis(getResult());
  return axis < 0 ||
         (axis == lastLongAxis(getInput()) && getSteps()[axis] == 1);
}

} // namespace rlx
