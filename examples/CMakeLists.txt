# These see only the public headers, as any user's program does.
add_executable(build-graph BuildGraph.cpp)
target_link_libraries(build-graph PRIVATE rlx::rlx)
add_test(NAME build-graph COMMAND build-graph)
set_tests_properties(build-graph PROPERTIES
  PASS_REGULAR_EXPRESSION "peaks: 0 0\\.5 3\\.5 4\\.5\n")

add_executable(classify-digits ClassifyDigits.cpp)
target_link_libraries(classify-digits PRIVATE rlx::rlx)
add_test(NAME classify-digits
  COMMAND classify-digits ${CMAKE_CURRENT_SOURCE_DIR}/digits)
set_tests_properties(classify-digits PROPERTIES
  PASS_REGULAR_EXPRESSION "\n(19|20) of 20 correct\ncompile time: .*latency: ")

set_tests_properties(build-graph classify-digits PROPERTIES ENVIRONMENT RLX_CACHE_MB=0)

# test/library runs it.
add_executable(time-library time_library.c)
target_include_directories(time-library PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(time-library PRIVATE ${CMAKE_DL_LIBS})

# plugin/ is built by test/package. This gives clang-tidy and editors its flags.
add_library(plugin-flags OBJECT EXCLUDE_FROM_ALL plugin/Squares.cpp)
target_link_libraries(plugin-flags PRIVATE rlx_dialect)
rlx_uses_mlir(plugin-flags)
