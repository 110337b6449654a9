rlx_library(rlx_target SOURCES Gpu.cpp Target.cpp Tiles.cpp USES rlx_ir)
