# The two commands, each with the faults of Faults.cpp in its compiler.
add_library(rlx_faults OBJECT Faults.cpp)
target_link_libraries(rlx_faults PRIVATE rlx_dialect)
rlx_uses_mlir(rlx_faults)
target_link_options(rlx_faults INTERFACE LINKER:--wrap=_ZN3rlx17createLowerToLLVMEv
  LINKER:--wrap=_ZN3rlx23createEliminateDeadCodeEv)

add_executable(faulty-rlx)
target_link_libraries(faulty-rlx PRIVATE rlx_command rlx_faults)

add_executable(faulty-rlx-opt ${PROJECT_SOURCE_DIR}/tools/rlx-opt/main.cpp)
target_link_libraries(faulty-rlx-opt PRIVATE rlx_codegen rlx_faults)
rlx_uses_mlir(faulty-rlx-opt)
