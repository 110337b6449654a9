rlx_library(rlx_target SOURCES Target.cpp Tiles.cpp USES rlx_ir)
