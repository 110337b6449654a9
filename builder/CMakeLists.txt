rlx_library(rlx_builder
  SOURCES
    Composer.cpp
    Compound.cpp
    Constants.cpp
    Control.cpp
    DimFacts.cpp
    Elementwise.cpp
    Graph.cpp
    KnownElements.cpp
    Quantize.cpp
    ShapeFolder.cpp
    Shapes.cpp
    TensorOps.cpp
  USES rlx_dialect rlx_evaluator)
rlx_uses_mlir(rlx_builder)
add_subdirectory(compose)
