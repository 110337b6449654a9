rlx_library(rlx_passes
  SOURCES
    Constants.cpp
    EliminateCommonSubexpressions.cpp
    EliminateDeadCode.cpp
    FoldBatchNorm.cpp
    FoldConstants.cpp
    Pipeline.cpp
    Rewriting.cpp
    Simplify.cpp
  USES rlx_dialect rlx_evaluator)
rlx_uses_mlir(rlx_passes)
add_subdirectory(target)
