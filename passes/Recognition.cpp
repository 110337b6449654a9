#include "passes/Recognition.h"

#include "passes/Rewriting.h"

#include "llvm/ADT/SetVector.h"

namespace rlx {

void replaceRecognized(
    mlir::func::FuncOp function,
    llvm::function_ref<mlir::Value(mlir::Operation *)> rule) {
  for (mlir::Operation &op : llvm::make_early_inc_range(function.front()))
    if (op.getNumResults() == 1 && !op.use_empty() &&
        isFloat(dtypeOf(op.getResult(0))))
      if (mlir::Value replacement = rule(&op))
        replaceAndErase(&op, replacement);
}

bool isSelfContained(mlir::Operation *root, mlir::Value input) {
  llvm::SmallSetVector<mlir::Operation *, 16> ops;
  ops.insert(root);
  for (size_t i = 0; i < ops.size(); ++i)
    for (mlir::Value operand : ops[i]->getOperands())
      if (operand != input)
        ops.insert(operand.getDefiningOp());
  return llvm::all_of(llvm::drop_begin(ops), [&](mlir::Operation *op) {
    return llvm::all_of(op->getUsers(),
                        [&](auto *user) { return ops.contains(user); });
  });
}

mlir::Value inputOf(mlir::Value value, ReduceKind kind,
                    llvm::ArrayRef<int64_t> axes) {
  auto op = value ? value.getDefiningOp<ReduceOp>() : ReduceOp();
  return op && op.getKind() == kind && op.getAxes() == axes ? op.getInput()
                                                            : mlir::Value();
}

mlir::Value uncentered(mlir::Value value, ReduceKind kind,
                       llvm::ArrayRef<int64_t> axes) {
  mlir::Value x = inputOf<SubOp>(value);
  return x && inputOf(value.getDefiningOp()->getOperand(1), kind, axes) == x
             ? x
             : mlir::Value();
}

llvm::SmallVector<std::pair<mlir::Value, mlir::Value>, 2>
asQuotients(mlir::Operation *op) {
  llvm::SmallVector<std::pair<mlir::Value, mlir::Value>, 2> readings;
  if (mlir::isa<DivOp>(op))
    readings.emplace_back(op->getOperand(0), op->getOperand(1));
  if (mlir::isa<MulOp>(op))
    for (unsigned side : {0, 1})
      if (mlir::Value divisor = inputOf<RecipOp>(op->getOperand(1 - side)))
        readings.emplace_back(op->getOperand(side), divisor);
  return readings;
}

std::optional<double> scaleOf(mlir::Value value) {
  if (auto product = value.getDefiningOp<MulScalarOp>())
    return product.getRhs().to(dtypeOf(value)).as<double>();
  if (auto quotient = value.getDefiningOp<DivScalarOp>())
    return 1 / quotient.getRhs().to(dtypeOf(value)).as<double>();
  return std::nullopt;
}

Value alongAxes(Value x, llvm::ArrayRef<int64_t> axes,
                llvm::function_ref<Value(Value, int64_t)> op) {
  if (axes.empty() || axes.back() - axes.front() + 1 != std::ssize(axes))
    return {};
  Shape shape = x.shape();
  auto first = shape.begin() + axes.front(), end = first + std::ssize(axes);
  *first = product({first, end});
  shape.erase(first + 1, end);
  return reshape(op(reshape(x, shape), axes.front()), x.shape());
}

} // namespace rlx
