add_executable(rlx-opt main.cpp)
target_link_libraries(rlx-opt PRIVATE rlx_passes)
rlx_uses_mlir(rlx-opt)
