# Every build has the objects, which gives clang-tidy their flags.
add_library(rlx_fuzz OBJECT EXCLUDE_FROM_ALL Mutators.cpp Targets.cpp)
target_link_libraries(rlx_fuzz PUBLIC rlx_onnx rlx_burn rlx_target PRIVATE onnx_proto)
rlx_uses_mlir(rlx_fuzz)
# The mutators' own branches are no coverage.
set_source_files_properties(Mutators.cpp PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=all SKIP_PRECOMPILE_HEADERS ON)

if(RLX_SANITIZERS MATCHES fuzzer)
  # With rlx_api in place of this file, it would wait for the code generator.
  add_executable(rlx-fuzz ${PROJECT_SOURCE_DIR}/api/Npy.cpp)
  target_link_libraries(rlx-fuzz PRIVATE rlx_fuzz rlx_internal)
  target_link_options(rlx-fuzz PRIVATE -fsanitize=fuzzer)
endif()
