add_library(rlx_provider_adding STATIC adding.c)
target_include_directories(rlx_provider_adding PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(rlx_provider_adding PUBLIC rlx_ort_headers)

# Objects, as the wheel links them with LLVM's archives instead.
add_library(rlx_provider_code OBJECT
  Factory.cpp Messages.cpp Part.cpp Partition.cpp Provider.cpp SourceGraph.cpp Summary.cpp)
target_link_libraries(rlx_provider_code PUBLIC rlx_api onnx_proto rlx_ort_headers
  PRIVATE rlx_internal)
rlx_uses_precompiled(rlx_provider_code rlx_precompiled_basics)

add_library(rlx_provider MODULE)
target_link_libraries(rlx_provider PRIVATE rlx_provider_code)
rlx_exports(rlx_provider ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# ONNX Runtime unloads its plugins, but LLVM cannot be loaded a second time.
target_link_options(rlx_provider PRIVATE LINKER:-z,nodelete)

add_library(rlx_preload MODULE preload.c)
target_include_directories(rlx_preload PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(rlx_preload PRIVATE _GNU_SOURCE)
target_link_libraries(rlx_preload PRIVATE rlx_provider_adding)
rlx_exports(rlx_preload ${CMAKE_CURRENT_SOURCE_DIR}/preload.map)

set_target_properties(rlx_provider rlx_preload PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/rlx INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS rlx_provider rlx_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/rlx)
