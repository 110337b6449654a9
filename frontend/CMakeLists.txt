rlx_library(rlx_frontend
  SOURCES Control.cpp DimFacts.cpp Elementwise.cpp Graph.cpp KnownElements.cpp ShapeFolder.cpp Shapes.cpp
          TensorOps.cpp
  USES rlx_dialect rlx_evaluator)
rlx_uses_mlir(rlx_frontend)
add_subdirectory(compose)
add_subdirectory(burn)
add_subdirectory(onnx)
