add_executable(rlx-opt main.cpp)
# The shared dialect comes first, so that the static one stays out.
target_link_libraries(rlx-opt PRIVATE rlx::dialect rlx_codegen)
rlx_uses_mlir(rlx-opt)
