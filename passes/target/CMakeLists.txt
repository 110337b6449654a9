rlx_library(rlx_target_passes
  SOURCES
    ChannelsLast.cpp
    ConvMethods.cpp
    FoldScales.cpp
    Fuse.cpp
    GpuOps.cpp
    GroupNorm.cpp
    Im2col.cpp
    LowerQuantization.cpp
    MemoryPlan.cpp
    MultiplyIntegers.cpp
    Pack.cpp
    PackProducts.cpp
    PlanMemory.cpp
    ShareTables.cpp
    SkipHiddenKeys.cpp
    Specialize.cpp
    SplitPools.cpp
    UnsignedBytes.cpp
    Winograd.cpp
    Words.cpp
  USES rlx_passes rlx_target)
rlx_uses_mlir(rlx_target_passes)
rlx_pass_table(rlx_target_passes Target)
