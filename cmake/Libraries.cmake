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

# Makes rlx::NAME from all the code of the static libraries that follow `file`.
function(rlx_shared_library target name file)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(${target} SHARED ${objects})
  add_library(rlx::${name} ALIAS ${target})
  target_link_libraries(${target} PRIVATE ${ARGN})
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

# rlx::rlx exports what the headers of these folders mark with RLX_EXPORT. The
# other folders are linked as archives, whose symbols stay local. They keep the
# default visibility, which rlx::dialect needs.
set(folders ir builder api)
list(TRANSFORM folders REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/include"
  OUTPUT_VARIABLE RLX_PUBLIC_INCLUDE_DIRS)
list(TRANSFORM folders PREPEND rlx_ OUTPUT_VARIABLE parts)
set_target_properties(${parts} PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

rlx_shared_library(rlx_shared rlx rlx ${parts})
rlx_exports(rlx_shared ${CMAKE_CURRENT_LIST_DIR}/librlx.map)
target_link_options(rlx_shared PRIVATE LINKER:--exclude-libs=ALL)
target_include_directories(rlx_shared INTERFACE
  "$<BUILD_INTERFACE:${RLX_PUBLIC_INCLUDE_DIRS}>")

# rlx::dialect is shared so that rlx-opt and its plugins have the same ops.
rlx_static_closure(parts rlx_dialect)
rlx_shared_library(rlx_dialect_shared dialect rlx-dialect ${parts})
target_link_libraries(rlx_dialect_shared PUBLIC MLIR LLVM)
target_include_directories(rlx_dialect_shared INTERFACE
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/rlx-dialect>)
