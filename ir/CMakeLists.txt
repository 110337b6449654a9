rlx_library(rlx_ir
  SOURCES Dim.cpp DimPrinter.cpp DType.cpp Encoding.cpp Scalar.cpp Shape.cpp Tensor.cpp
          Window.cpp)
