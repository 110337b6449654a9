rlx_library(rlx_burn
  SOURCES BaseOps.cpp Importer.cpp ModuleOps.cpp NumericOps.cpp
  USES rlx_compose)
