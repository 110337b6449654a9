rlx_library(rlx_frontend
  SOURCES DimFacts.cpp Elementwise.cpp Graph.cpp ShapeFolder.cpp Shapes.cpp
          TensorOps.cpp
  USES rlx_dialect rlx_evaluator)
rlx_uses_mlir(rlx_frontend)
add_subdirectory(onnx)
