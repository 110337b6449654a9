# Headers take longer to parse than our code takes to compile, so each common
# set of them is precompiled once.

# CMake would also name the header's text, by a full path that ccache hashes. No
# checkout could then use another's objects.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)
endif()

# A precompiled header is built as library code, so its users must be too, even
# those that are programs.
function(rlx_library_code name)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${name} PRIVATE -fPIC)
endfunction()

# rlx_precompile(name <header>...): a target that precompiles the headers. They
# count as the system's, so no warning is given about them.
function(rlx_precompile name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE rlx_internal)
  target_precompile_headers(${name} PRIVATE ${ARGN})
  rlx_library_code(${name})
  add_dependencies(rlx_headers ${name})
  # The file names this checkout's headers by their full paths. So ccache must
  # not give it to another checkout, nor key its users on it: it reads the .sum
  # in its place, and still hashes each header as it preprocesses a user.
  set_target_properties(${name} PROPERTIES CXX_COMPILER_LAUNCHER "")
  file(CONFIGURE OUTPUT CMakeFiles/${name}.dir/cmake_pch.hxx.pch.sum CONTENT ${name})
endfunction()

function(rlx_uses_precompiled name precompiled)
  target_precompile_headers(${name} REUSE_FROM ${precompiled})
  rlx_library_code(${name})
endfunction()

# All the generated and precompiled headers, which clang-tidy reads.
add_custom_target(rlx_headers)

rlx_precompile(rlx_precompiled_basics
  <algorithm> <cmath> <filesystem> <functional> <map> <memory> <numbers> <span>
  <llvm/ADT/Sequence.h> <llvm/ADT/StringExtras.h> <llvm/ADT/StringMap.h>
  <llvm/Support/FormatVariadic.h>)
