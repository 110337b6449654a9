#include "dialect/QuantizeOps.h"
#include "passes/Passes.h"
#include "passes/Quantized.h"
#include "passes/target/Passes.h"

namespace rlx {

#define GEN_PASS_DEF_LOWERQUANTIZATION
#include "passes/target/Passes.h.inc"

namespace {

// The passes are nested so that a model without integers pays for none of them.
struct LowerQuantization : impl::LowerQuantizationBase<LowerQuantization> {
  using LowerQuantizationBase::LowerQuantizationBase;

  mlir::LogicalResult regroup(mlir::ModuleOp module) {
    mlir::OpPassManager passes(mlir::ModuleOp::getOperationName());
    passes.addPass(createMultiplyIntegers({cpu, triple}));
    // The next needs the scales that it made as constants, and then makes more.
    passes.addPass(createFoldConstants());
    passes.addPass(createFoldScales({cpu, triple}));
    passes.addPass(createFoldConstants());
    // A depthwise conv is in f32 now, so its weights can take its scales.
    passes.addPass(createFoldBatchNorm());
    // Drops the flips of a sign that cancel, and merges those that are left.
    passes.addPass(createSimplify());
    passes.addPass(createEliminateCommonSubexpressions());
    return runPipeline(passes, module);
  }

  void runOnOperation() override {
    mlir::ModuleOp module = getOperation();
    if (failed(module->removeAttr(relaxedAttrName)
                   ? regroup(module)
                   : runOnFunctions(module, recognizeQuantization)))
      signalPassFailure();
  }
};

} // namespace
} // namespace rlx
