rlx_library(rlx_api
  SOURCES
    Evaluate.cpp
    Executable.cpp
    Files.cpp
    ModelFile.cpp
    Npy.cpp
    TensorFile.cpp
    Transforms.cpp
    Variants.cpp
    Version.cpp
  USES rlx_frontend rlx_onnx rlx_burn rlx_evaluator rlx_passes rlx_codegen)
rlx_uses_mlir(rlx_api)
set_source_files_properties(Version.cpp PROPERTIES
  COMPILE_DEFINITIONS RLX_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
