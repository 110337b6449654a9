# The two shared libraries that users link.

# Sets `out` to `root` and those of our static libraries that it needs.
function(rlx_static_closure out root)
  set(found)
  set(pending ${root})
  while(pending)
    list(POP_FRONT pending name)
    get_target_property(type ${name} TYPE)
    if(type STREQUAL STATIC_LIBRARY AND NOT name IN_LIST found)
      list(APPEND found ${name})
      get_target_property(needed ${name} LINK_LIBRARIES)
      list(FILTER needed INCLUDE REGEX "^rlx_")
      list(APPEND pending ${needed})
    endif()
  endwhile()
  set(${out} ${found} PARENT_SCOPE)
endfunction()

# Makes rlx::NAME from all the code of `root` and of what it needs.
function(rlx_shared_library target name file root)
  rlx_static_closure(parts ${root})
  list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
  add_library(${target} SHARED ${parts})
  add_library(rlx::${name} ALIAS ${target})
  target_link_libraries(${target} PRIVATE ${root})
  # A sanitizer's runtime is in the program.
  if(NOT RLX_SANITIZERS)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_include_directories(${target} INTERFACE
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} OUTPUT_NAME ${file}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

# rlx::rlx exports exactly what the headers in these folders declare, so a new
# public name needs no other step. One that is never defined fails the link.
set(RLX_PUBLIC_INCLUDE_DIRS ir builder api)
list(TRANSFORM RLX_PUBLIC_INCLUDE_DIRS REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/include")
list(TRANSFORM RLX_PUBLIC_INCLUDE_DIRS APPEND /*.h OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${patterns})

find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(RLX_EXPORTS_CLANG clang++ PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
set(exports ${PROJECT_BINARY_DIR}/librlx.map)
set(script ${PROJECT_SOURCE_DIR}/utils/list_exports.py)
add_custom_command(OUTPUT ${exports}
  COMMAND Python3::Interpreter ${script} ${exports} ${RLX_EXPORTS_CLANG}
          ${RLX_PUBLIC_INCLUDE_DIRS}
  DEPENDS ${script} ${headers} VERBATIM)

rlx_shared_library(rlx_shared rlx rlx rlx_api)
target_sources(rlx_shared PRIVATE ${exports})
target_link_options(rlx_shared PRIVATE LINKER:--version-script=${exports}
  LINKER:--no-undefined-version)
set_property(TARGET rlx_shared PROPERTY LINK_DEPENDS ${exports})
target_include_directories(rlx_shared INTERFACE
  "$<BUILD_INTERFACE:${RLX_PUBLIC_INCLUDE_DIRS}>")

# rlx::dialect is shared so that rlx-opt and its plugins have the same ops.
rlx_shared_library(rlx_dialect_shared dialect rlx-dialect rlx_dialect)
target_link_libraries(rlx_dialect_shared PUBLIC MLIR LLVM)
target_include_directories(rlx_dialect_shared INTERFACE
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/rlx-dialect>)
