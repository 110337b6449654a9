#include "passes/Passes.h"

#include "llvm/ADT/DenseSet.h"

namespace rlx {

#define GEN_PASS_DEF_ELIMINATECOMMONSUBEXPRESSIONS
#include "passes/Passes.h.inc"

namespace {

using mlir::OperationEquivalence;

/// Keys ops by what they compute, whatever node they came from.
struct Computation : llvm::DenseMapInfo<mlir::Operation *> {
  static unsigned getHashValue(mlir::Operation *op) {
    return OperationEquivalence::computeHash(
        op, OperationEquivalence::directHashValue,
        OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations);
  }

  static bool isEqual(mlir::Operation *a, mlir::Operation *b) {
    auto isOp = [](mlir::Operation *key) {
      return key != getEmptyKey() && key != getTombstoneKey();
    };
    return a == b || (isOp(a) && isOp(b) &&
                      OperationEquivalence::isEquivalentTo(
                          a, b, OperationEquivalence::IgnoreLocations));
  }
};

struct EliminateCommonSubexpressions
    : impl::EliminateCommonSubexpressionsBase<EliminateCommonSubexpressions> {
  void run(mlir::func::FuncOp function) override {
    llvm::DenseSet<mlir::Operation *, Computation> seen;
    for (mlir::Operation &op : llvm::make_early_inc_range(function.front())) {
      if (op.use_empty() || !mlir::isMemoryEffectFree(&op))
        continue;
      auto [earlier, isNew] = seen.insert(&op);
      if (!isNew) {
        op.replaceAllUsesWith(*earlier);
        op.erase();
      }
    }
  }
};

} // namespace
} // namespace rlx
