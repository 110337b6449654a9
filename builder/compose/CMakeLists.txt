rlx_library(rlx_compose
  SOURCES Fourier.cpp Positions.cpp Random.cpp Resample.cpp Sample.cpp TransposedConv.cpp
  USES rlx_builder)
