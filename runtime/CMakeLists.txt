add_library(rlx_runtime STATIC arena.c cpus.c pool.c run.c session.c sort.c)
target_include_directories(rlx_runtime PUBLIC include)
target_compile_definitions(rlx_runtime PRIVATE _GNU_SOURCE)
target_link_libraries(rlx_runtime PUBLIC Threads::Threads)
rlx_calls_generated_code(pool.c run.c)

# codegen/library builds these for each target. This gives them the project's
# warnings, and gives clang-tidy and editors their flags.
add_library(rlx_library_runtime OBJECT
  library/abi.c library/cpu.c library/device.c library/errors.c library/half.c)
target_compile_definitions(rlx_library_runtime PRIVATE _GNU_SOURCE)
target_link_libraries(rlx_library_runtime PRIVATE rlx_runtime)

add_library(rlx_text STATIC
  text/compare.c text/mapping.c text/numbers.c text/regex.cpp text/tokens.c)
target_compile_definitions(rlx_text PRIVATE _GNU_SOURCE)
target_compile_options(rlx_text PRIVATE -O2)
target_link_libraries(rlx_text PRIVATE ${RLX_RE2})

# Only Vulkan's headers are needed, as the loader is opened at run time.
add_library(rlx_vulkan STATIC ${RLX_VULKAN_SOURCES})
target_compile_definitions(rlx_vulkan PRIVATE _GNU_SOURCE)
target_include_directories(rlx_vulkan SYSTEM PRIVATE ${RLX_VULKAN_INCLUDE_DIR})
target_link_libraries(rlx_vulkan PUBLIC rlx_runtime ${CMAKE_DL_LIBS})
rlx_calls_generated_code(vulkan/visit.c)
