rlx_library(rlx_ir
  SOURCES Dim.cpp DimPrinter.cpp DType.cpp Encoding.cpp FileContents.cpp Packed.cpp
          Scalar.cpp Shape.cpp Tensor.cpp Window.cpp)
