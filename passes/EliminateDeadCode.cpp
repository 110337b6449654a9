#include "dialect/Bodies.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include "mlir/IR/Iterators.h"

namespace rlx {

#define GEN_PASS_DEF_ELIMINATEDEADCODE
#include "passes/Passes.h.inc"

namespace {

using mlir::func::FuncOp;

/// Whether `op` is a branch or a loop that leaves no trace: no value, no
/// symbol, and no check that could fail the run.
bool isDeadCall(mlir::Operation *op, const DataSymbols &data,
                BodyIndex &index) {
  if (!mlir::isa<IfOp, LoopOp>(op) || !op->use_empty())
    return false;
  for (mlir::Value result : op->getResults())
    for (const Dim &size : shapeOf(result))
      if (data.isBoundBy(op, size))
        return false;
  for (FuncOp body : bodiesOf(op, index))
    for (FuncOp function : functionsOf(body, index))
      for (mlir::Operation &inner : function.front())
        if (isCheck(inner) && !mlir::isa<LoopOp>(inner))
          return false;
  return true;
}

struct EliminateDeadCode : impl::EliminateDeadCodeBase<EliminateDeadCode> {
  void run(FuncOp function) override {
    if (!function.isPrivate())
      eraseDeadOps(function);
    WeightSweeper(function).sweep();
    if (uncalled.erase(function))
      function.erase();
  }

  /// Backwards, so that each op is seen after its users and its bodies.
  void eraseDeadOps(FuncOp model) {
    BodyIndex index;
    DataSymbols data(model, &index);
    std::vector<FuncOp> functions = functionsOf(model, index);
    for (FuncOp function : llvm::reverse(functions))
      function.walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>(
          [&](mlir::Operation *op) {
            if (!mlir::isOpTriviallyDead(op) && !isDeadCall(op, data, index))
              return;
            for (FuncOp body : bodiesOf(op, index))
              uncalled.insert_range(functionsOf(body, index));
            op->erase();
          });
  }

  /// Each is erased when its turn comes.
  llvm::DenseSet<FuncOp> uncalled;
};

} // namespace
} // namespace rlx
