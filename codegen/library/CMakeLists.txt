# The runtime goes into rlx as bitcode for each target. LLVM's own clang makes
# it, whichever compiler builds the rest.
find_program(RLX_CLANG clang PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
set(runtime ${PROJECT_SOURCE_DIR}/runtime)
set(header ${runtime}/include/rlx/library.h)
set(embedded ${header})

# Makes NAME.bc from the sources that follow, and adds it to `embedded`.
function(rlx_bitcode name arch)
  set(parts)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source STEM stem)
    set(part ${CMAKE_CURRENT_BINARY_DIR}/${name}-${stem}.bc)
    set(flags -std=c11 -D_GNU_SOURCE -isystem ${libc} -idirafter ${RLX_VULKAN_INCLUDE_DIR})
    if(source MATCHES cpp$)
      set(flags -std=c++20 -fno-exceptions -idirafter ${RLX_RE2_INCLUDE_DIR})
    endif()
    # Outline atomics would call libgcc.
    add_custom_command(OUTPUT ${part}
      COMMAND ${RLX_CLANG} --target=${arch}-linux-gnu -O2 -fPIC ${flags} -I ${runtime}/include
              $<$<STREQUAL:${arch},aarch64>:-mno-outline-atomics>
              -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -MD -MF ${part}.d
              -emit-llvm -c ${runtime}/${source} -o ${part}
      DEPENDS ${runtime}/${source} DEPFILE ${part}.d COMMAND_EXPAND_LISTS)
    list(APPEND parts ${part})
  endforeach()
  add_custom_command(OUTPUT ${name}.bc COMMAND llvm-link ${parts} -o ${name}.bc DEPENDS ${parts})
  set(embedded ${embedded} ${CMAKE_CURRENT_BINARY_DIR}/${name}.bc PARENT_SCOPE)
endfunction()

foreach(arch x86_64 aarch64)
  # Debian keeps another architecture's libc here.
  set(libc /usr/${arch}-linux-gnu/include)
  if(RLX_CONDA_PREFIX)
    set(libc ${RLX_CONDA_PREFIX}/${arch}-conda-linux-gnu/sysroot/usr/include)
  elseif(NOT arch STREQUAL CMAKE_SYSTEM_PROCESSOR AND NOT EXISTS ${libc}/stdio.h)
    message(FATAL_ERROR "rlx needs the headers of libc for ${arch} in ${libc}. "
      "Debian has them in libc6-dev-arm64-cross and libc6-dev-amd64-cross.")
  endif()
  rlx_bitcode(${arch} ${arch} arena.c cpus.c pool.c run.c session.c sort.c
    library/abi.c library/cpu.c library/errors.c library/half.c)
  rlx_bitcode(${arch}-text ${arch} text/compare.c text/mapping.c text/numbers.c text/tokens.c)
  rlx_bitcode(${arch}-vulkan ${arch} library/device.c ${RLX_VULKAN_SOURCES})
  # RE2 is here only for this machine's architecture.
  if(arch STREQUAL CMAKE_SYSTEM_PROCESSOR)
    rlx_bitcode(regex ${arch} text/regex.cpp)
  endif()
endforeach()

rlx_library(rlx_library_object
  SOURCES Embedded.cpp LibraryObject.cpp Tables.cpp
  USES rlx_codegen)
rlx_uses_mlir(rlx_library_object)
set_source_files_properties(Embedded.cpp PROPERTIES
  COMPILE_DEFINITIONS "RLX_BITCODE_DIR=\"${CMAKE_CURRENT_BINARY_DIR}\";RLX_ABI_HEADER=\"${header}\""
  OBJECT_DEPENDS "${embedded}" SKIP_PRECOMPILE_HEADERS ON)
