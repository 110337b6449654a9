find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

rlx_library(rlx_onnx
  SOURCES
    Activations.cpp
    ElementwiseOps.cpp
    Importer.cpp
    Indexing.cpp
    Layers.cpp
    ModelFile.cpp
    Node.cpp
    NodeOrder.cpp
    Norms.cpp
    Reductions.cpp
    ShapeOps.cpp
    Sources.cpp
    Tensors.cpp
  USES rlx_frontend)
target_link_libraries(rlx_onnx PRIVATE onnx_proto)
