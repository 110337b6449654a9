rlx_library(rlx_target_passes
  SOURCES
    ChannelsLast.cpp
    Fuse.cpp
    GroupNorm.cpp
    Im2col.cpp
    MemoryPlan.cpp
    Pack.cpp
    PackProducts.cpp
    PlanMemory.cpp
    Specialize.cpp
    StridedConstant.cpp
    Winograd.cpp
    Words.cpp
  USES rlx_passes rlx_target)
rlx_uses_mlir(rlx_target_passes)
rlx_pass_table(rlx_target_passes Target)
