# Finds LLVM and MLIR: Debian's, or those in the environment RLX_CONDA_PREFIX.

if(NOT RLX_CONDA_PREFIX)
  find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
else()
  # conda-forge has MLIR's shared library in another package, which rlx does without.
  list(PREPEND CMAKE_PREFIX_PATH ${RLX_CONDA_PREFIX})
  find_package(LLVM REQUIRED CONFIG)
  set(MLIR_INCLUDE_DIRS ${LLVM_INCLUDE_DIRS})
  add_executable(mlir-tblgen IMPORTED)
  set_target_properties(mlir-tblgen PROPERTIES
    IMPORTED_LOCATION ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen)
  file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a)
  add_library(MLIR INTERFACE IMPORTED)
  target_link_libraries(MLIR INTERFACE ${archives} LLVM)
endif()
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "rlx needs LLVM and MLIR 22, found ${LLVM_VERSION}")
endif()
