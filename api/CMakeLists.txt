rlx_library(rlx_api
  SOURCES
    Cache.cpp
    CacheEntry.cpp
    Cases.cpp
    Companions.cpp
    CompoundFile.cpp
    Devices.cpp
    Engine.cpp
    Evaluate.cpp
    Executable.cpp
    Fallback.cpp
    Files.cpp
    Library.cpp
    LibraryBets.cpp
    LoadedProgram.cpp
    ModelFile.cpp
    NoFork.cpp
    Npy.cpp
    Ort.cpp
    OutputMemory.cpp
    PlacedWeights.cpp
    Session.cpp
    TensorFile.cpp
    Trace.cpp
    Transforms.cpp
    Variants.cpp
    Version.cpp
  USES rlx_builder rlx_onnx rlx_burn rlx_evaluator rlx_passes rlx_codegen
    rlx_library_object)
rlx_uses_mlir(rlx_api)
# The cache tells builds of rlx apart by it.
target_link_options(rlx_api INTERFACE LINKER:--build-id)
target_link_libraries(rlx_api PRIVATE ${CMAKE_DL_LIBS} ${RLX_RE2})
if(RLX_ORT_INCLUDE_DIR)
  target_sources(rlx_api PRIVATE OrtCalls.cpp)
  target_link_libraries(rlx_api PRIVATE rlx_provider_adding)
  set_source_files_properties(Ort.cpp PROPERTIES COMPILE_DEFINITIONS RLX_HAS_ORT_HEADER)
endif()
set_source_files_properties(Companions.cpp PROPERTIES
  COMPILE_DEFINITIONS RLX_BIN_TO_LIB="${RLX_BIN_TO_LIB}")
set_source_files_properties(Companions.cpp Engine.cpp NoFork.cpp Ort.cpp OrtCalls.cpp Trace.cpp
  PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(Version.cpp PROPERTIES
  COMPILE_DEFINITIONS RLX_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
