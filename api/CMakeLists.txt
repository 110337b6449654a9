rlx_library(rlx_api
  SOURCES
    Cache.cpp
    CacheEntry.cpp
    Evaluate.cpp
    Executable.cpp
    Files.cpp
    Library.cpp
    ModelFile.cpp
    Npy.cpp
    TensorFile.cpp
    Transforms.cpp
    Variants.cpp
    Version.cpp
  USES rlx_frontend rlx_onnx rlx_burn rlx_evaluator rlx_passes rlx_codegen
    rlx_library_object)
rlx_uses_mlir(rlx_api)
# The cache tells builds of rlx apart by it.
target_link_options(rlx_api INTERFACE LINKER:--build-id)
set_source_files_properties(Version.cpp PROPERTIES
  COMPILE_DEFINITIONS RLX_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
