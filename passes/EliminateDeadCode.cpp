#include "passes/ModelPass.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include "mlir/IR/Iterators.h"

namespace rlx {
namespace {

struct EliminateDeadCode : ModelPass<EliminateDeadCode> {
  static constexpr llvm::StringLiteral name = "rlx-dce";
  static constexpr llvm::StringLiteral description =
      "Erases the pure ops that no output depends on";

  void run(mlir::func::FuncOp function) {
    // Backwards, so that each op is seen after all of its users.
    function.walk<mlir::WalkOrder::PostOrder, mlir::ReverseIterator>(
        [](mlir::Operation *op) {
          if (mlir::isOpTriviallyDead(op))
            op->erase();
        });
    WeightSweeper(function).sweep();
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createEliminateDeadCode() {
  return std::make_unique<EliminateDeadCode>();
}

} // namespace rlx
