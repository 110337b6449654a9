rlx_library(rlx_passes
  SOURCES
    EliminateCommonSubexpressions.cpp
    EliminateDeadCode.cpp
    FoldBatchNorm.cpp
    FoldConstants.cpp
    HoistPools.cpp
    HoistProjections.cpp
    HoistSlices.cpp
    Pipeline.cpp
    Quantized.cpp
    Recognition.cpp
    RecognizeAttention.cpp
    RecognizeGelu.cpp
    RecognizeNorms.cpp
    RecognizeQuantization.cpp
    RecognizeSoftmax.cpp
    Rewriting.cpp
    Simplify.cpp
    StackAppends.cpp
    Strassen.cpp
    StridedConstant.cpp
    StridedView.cpp
    WidenFloats.cpp
  USES rlx_compose rlx_evaluator)
rlx_uses_mlir(rlx_passes)
rlx_pass_table(rlx_passes Portable)
add_subdirectory(target)
