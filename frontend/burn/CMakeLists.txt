rlx_library(rlx_burn
  SOURCES ActivationOps.cpp BaseOps.cpp ConvOps.cpp CtcLoss.cpp FourierOps.cpp
    Importer.cpp Layers.cpp ModuleOps.cpp NumericOps.cpp PoolOps.cpp
  USES rlx_compose)
