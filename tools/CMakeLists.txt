add_subdirectory(rlx-opt)
add_subdirectory(rlx)
