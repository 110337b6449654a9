find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

rlx_library(rlx_onnx
  SOURCES
    Activations.cpp
    Appending.cpp
    Attention.cpp
    Bets.cpp
    Casts.cpp
    ControlFlow.cpp
    Declarations.cpp
    Einsum.cpp
    ElementwiseOps.cpp
    Handlers.cpp
    Importer.cpp
    IndexChecks.cpp
    Indexing.cpp
    Layers.cpp
    LinearAttention.cpp
    LocalFunctions.cpp
    Losses.cpp
    MatMulNBits.cpp
    Microsoft.cpp
    MicrosoftAttention.cpp
    MicrosoftQuantization.cpp
    ModelFile.cpp
    NGrams.cpp
    Node.cpp
    NodeOrder.cpp
    Norms.cpp
    PinAdvice.cpp
    Pooling.cpp
    Quantization.cpp
    Ragged.cpp
    Random.cpp
    Recurrent.cpp
    Reductions.cpp
    Repetition.cpp
    Resize.cpp
    Retired.cpp
    RunTimeShapes.cpp
    Running.cpp
    Sampling.cpp
    Scatter.cpp
    Selection.cpp
    Sequences.cpp
    ShapeOps.cpp
    Signal.cpp
    Sources.cpp
    Tensors.cpp
    TransposedWindows.cpp
    Walker.cpp
    Windows.cpp
  USES rlx_compose)
target_link_libraries(rlx_onnx PRIVATE onnx_proto)
