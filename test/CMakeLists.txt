find_package(GTest REQUIRED CONFIG)

# Test bodies gain nothing from optimization, and build far faster without.
rlx_precompile(rlx_precompiled_gtest <gmock/gmock.h> <gtest/gtest.h>
  <filesystem> <random> <span> <llvm/Support/FormatVariadic.h>)
target_link_libraries(rlx_precompiled_gtest PRIVATE GTest::gmock)
target_compile_options(rlx_precompiled_gtest PRIVATE -O0)

# The files test/FOLDER/*Test.cpp make one program, FOLDER_tests.
function(rlx_unit_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*Test.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources} Environment.cpp)
  target_link_libraries(${folder}_tests PRIVATE
    ${ARGN} rlx_internal GTest::gmock GTest::gtest_main)
  rlx_uses_precompiled(${folder}_tests rlx_precompiled_gtest)
  target_compile_options(${folder}_tests PRIVATE -O0)
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
endfunction()

rlx_unit_tests(ir rlx_ir)
rlx_unit_tests(runtime rlx_runtime)
rlx_unit_tests(dialect rlx_dialect rlx_evaluator MLIR)
rlx_unit_tests(frontend rlx_builder rlx_evaluator MLIR)
rlx_unit_tests(passes rlx_passes MLIR)
rlx_unit_tests(codegen rlx_api)
target_sources(codegen_tests PRIVATE Guarded.cpp)
# This one takes longer than all the others, so two processes share it.
add_test(NAME codegen-2 COMMAND codegen_tests --gtest_brief=1)
set_property(TEST codegen PROPERTY ENVIRONMENT GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=0)
set_property(TEST codegen-2 PROPERTY ENVIRONMENT GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=1)
rlx_unit_tests(api rlx_api)
# A full path makes each checkout compile these anew, so no other program has it.
target_compile_definitions(api_tests PRIVATE
  RLX_DIGITS_DIR="${PROJECT_SOURCE_DIR}/examples/digits")

# The lit tests in random/ run this.
file(GLOB random_sources CONFIGURE_DEPENDS random/*.cpp)
add_executable(rlx-random ${random_sources} Guarded.cpp)
target_link_libraries(rlx-random PRIVATE rlx_api rlx_internal LLVM)
target_compile_options(rlx-random PRIVATE -O0)

add_subdirectory(fuzz)

add_subdirectory(tools)

# pytest builds these. The target gives clang-tidy and editors their flags.
add_library(built-by-pytest OBJECT EXCLUDE_FROM_ALL
  library/driver.c provider/custom_op.c provider/program.c vulkan/faulty_loader.c)
target_link_libraries(built-by-pytest PRIVATE rlx_runtime rlx_ort_headers)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
find_program(RLX_LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
add_test(NAME lit COMMAND ${RLX_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR})
