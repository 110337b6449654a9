# The runtime goes into rlx as bitcode for each target. LLVM's own clang makes
# it, whichever compiler builds the rest.
find_program(RLX_CLANG clang PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
set(runtime ${PROJECT_SOURCE_DIR}/runtime)
set(header ${runtime}/include/rlx/library.h)
set(embedded ${header})
foreach(arch x86_64 aarch64)
  # Debian keeps another architecture's libc here.
  set(libc /usr/${arch}-linux-gnu/include)
  if(RLX_CONDA_PREFIX)
    set(libc ${RLX_CONDA_PREFIX}/${arch}-conda-linux-gnu/sysroot/usr/include)
  elseif(NOT arch STREQUAL CMAKE_SYSTEM_PROCESSOR AND NOT EXISTS ${libc}/stdio.h)
    message(FATAL_ERROR "rlx needs the headers of libc for ${arch} in ${libc}. "
      "Debian has them in libc6-dev-arm64-cross and libc6-dev-amd64-cross.")
  endif()
  set(parts)
  foreach(source arena cpus pool run session sort library/abi library/cpu
                 library/errors library/half)
    cmake_path(GET source FILENAME name)
    set(part ${CMAKE_CURRENT_BINARY_DIR}/${arch}-${name}.bc)
    # Outline atomics would call libgcc.
    add_custom_command(OUTPUT ${part}
      COMMAND ${RLX_CLANG} --target=${arch}-linux-gnu -std=c11 -O2 -fPIC -D_GNU_SOURCE
              -isystem ${libc} -I ${runtime}/include
              $<$<STREQUAL:${arch},aarch64>:-mno-outline-atomics>
              -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -MD -MF ${part}.d
              -emit-llvm -c ${runtime}/${source}.c -o ${part}
      DEPENDS ${runtime}/${source}.c DEPFILE ${part}.d COMMAND_EXPAND_LISTS)
    list(APPEND parts ${part})
  endforeach()
  add_custom_command(OUTPUT ${arch}.bc COMMAND llvm-link ${parts} -o ${arch}.bc DEPENDS ${parts})
  list(APPEND embedded ${CMAKE_CURRENT_BINARY_DIR}/${arch}.bc)
endforeach()

rlx_library(rlx_library_object
  SOURCES Embedded.cpp LibraryObject.cpp Tables.cpp
  USES rlx_codegen)
rlx_uses_mlir(rlx_library_object)
set_source_files_properties(Embedded.cpp PROPERTIES
  COMPILE_DEFINITIONS "RLX_BITCODE_DIR=\"${CMAKE_CURRENT_BINARY_DIR}\";RLX_ABI_HEADER=\"${header}\""
  OBJECT_DEPENDS "${embedded}" SKIP_PRECOMPILE_HEADERS ON)
