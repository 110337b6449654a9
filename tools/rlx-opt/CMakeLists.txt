add_executable(rlx-opt main.cpp)
target_link_libraries(rlx-opt PRIVATE rlx_codegen)
rlx_uses_mlir(rlx-opt)
