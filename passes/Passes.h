// The portable passes: their results are graphs that any CPU can take.

#ifndef RLX_PASSES_PASSES_H
#define RLX_PASSES_PASSES_H

#include "mlir/Pass/PassManager.h"

namespace rlx {

std::unique_ptr<mlir::Pass> createFoldConstants();
std::unique_ptr<mlir::Pass> createEliminateDeadCode();
std::unique_ptr<mlir::Pass> createEliminateCommonSubexpressions();
std::unique_ptr<mlir::Pass> createSimplify();
std::unique_ptr<mlir::Pass> createFoldBatchNorm();
std::unique_ptr<mlir::Pass> createMultiplyIntegers();
std::unique_ptr<mlir::Pass> createFoldScales();
std::unique_ptr<mlir::Pass> createStrassen();
std::unique_ptr<mlir::Pass> createHoistPools();
std::unique_ptr<mlir::Pass> createHoistSlices();
std::unique_ptr<mlir::Pass> createRecognizeAttention();
std::unique_ptr<mlir::Pass> createRecognizeGelu();
std::unique_ptr<mlir::Pass> createRecognizeNorms();
std::unique_ptr<mlir::Pass> createRecognizeSoftmax();
std::unique_ptr<mlir::Pass> createWidenFloats();

/// A level, and the switches that override it.
struct Optimizations {
  unsigned level = 2;
  std::optional<bool> foldConstants;
  std::optional<bool> eliminateDeadCode;
};

void addPortablePasses(mlir::OpPassManager &manager,
                       const Optimizations &optimizations);

/// Registers the passes above, and their pipeline as `rlx-optimize`.
void registerPortablePasses();

} // namespace rlx

#endif // RLX_PASSES_PASSES_H
