add_library(rlx_runtime STATIC arena.c pool.c)
target_include_directories(rlx_runtime PUBLIC include)
target_compile_definitions(rlx_runtime PRIVATE _GNU_SOURCE)
target_link_libraries(rlx_runtime PUBLIC Threads::Threads)
