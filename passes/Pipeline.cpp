#include "passes/Passes.h"

#include "mlir/Pass/PassRegistry.h"

namespace rlx {
namespace {

#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"

struct PipelineOptions : mlir::PassPipelineOptions<PipelineOptions> {
  Option<unsigned> level{*this, "level",
                         llvm::cl::desc("0: nothing, 1: DCE, 2 and up: all"),
                         llvm::cl::init(Optimizations().level)};
  Option<bool> fold{*this, "fold",
                    llvm::cl::desc("Fold constants, whatever the level")};
  Option<bool> dce{*this, "dce",
                   llvm::cl::desc("Erase dead ops, whatever the level")};
};

std::optional<bool> ifGiven(const PipelineOptions::Option<bool> &option) {
  return option.hasValue() ? std::optional(option.getValue()) : std::nullopt;
}

} // namespace

void addPortablePasses(mlir::OpPassManager &manager,
                       const Optimizations &optimizations) {
  bool rewrite = optimizations.level >= 2;
  bool fold = optimizations.foldConstants.value_or(rewrite);
  bool dce = optimizations.eliminateDeadCode.value_or(optimizations.level >= 1);
  auto addIf = [&](bool enabled, std::unique_ptr<mlir::Pass> (*create)()) {
    if (enabled)
      manager.addPass(create());
  };

  // Once is enough, as each later pass erases what it orphans.
  addIf(dce, createEliminateDeadCode);
  // Drops the expands of constants that folding would store in full, and lets
  // folding compute a repeated weight only once.
  addIf(rewrite, createSimplify);
  // An f16 graph's sqrt(2) is too coarse to pass for one in f32.
  addIf(rewrite, createRecognizeGelu);
  // From here on, the passes see a graph in f32.
  addIf(rewrite, createWidenFloats);
  addIf(rewrite, createEliminateCommonSubexpressions);
  // Allows the target passes to regroup the arithmetic, which takes folding.
  if (rewrite && fold)
    manager.addPass(createRecognizeQuantization({.relax = true}));
  // Leaves quantized weights as they are, for those passes.
  addIf(fold, createFoldConstants);
  // May bring a conv next to a batch norm.
  addIf(rewrite, createHoistPools);
  // Needs each scale and shift as one constant.
  addIf(rewrite && fold, createFoldBatchNorm);
  // Folded values may be literals now, or equal to each other.
  addIf(rewrite && fold, createSimplify);
  addIf(rewrite && fold, createEliminateCommonSubexpressions);
  addIf(rewrite, createRecognizeNorms);
  addIf(rewrite, createRecognizeGelu);
  addIf(rewrite, createRecognizeSoftmax);
  // Needs its softmax as one op.
  addIf(rewrite, createRecognizeAttention);
  // Passes through a norm only once that is one op.
  addIf(rewrite, createHoistSlices);
  // Needs each trip's weights as one constant.
  addIf(rewrite, createHoistProjections);
  addIf(rewrite, createStackAppends);
  // Last, as it hides a matmul from the others. Its weights are 7/4 the size.
  addIf(optimizations.level >= 3 && fold, createStrassen);
  // Merges the views that those passes leave.
  addIf(rewrite, createSimplify);
}

void registerPortablePipeline() {
  registerPortablePasses();
  mlir::PassPipelineRegistration<PipelineOptions>(
      "rlx-optimize", "The portable passes of a level",
      [](mlir::OpPassManager &manager, const PipelineOptions &options) {
        addPortablePasses(manager, {options.level, ifGiven(options.fold),
                                    ifGiven(options.dce)});
      });
}

} // namespace rlx
