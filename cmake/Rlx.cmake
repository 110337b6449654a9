add_compile_options(-Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers)

# What rlx's own sources need and its users do not.
add_library(rlx_internal INTERFACE)
target_include_directories(rlx_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(rlx_internal SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR} ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_link_libraries(rlx_internal INTERFACE LLVM)

add_library(rlx_ort_headers INTERFACE)
target_include_directories(rlx_ort_headers SYSTEM INTERFACE
  $<$<BOOL:${RLX_ORT_INCLUDE_DIR}>:${RLX_ORT_INCLUDE_DIR}>)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE RLX_BIN_TO_LIB)

# rlx_library(name SOURCES ... USES ...): one source folder's library. Its
# include/ folder, if any, holds public headers.
function(rlx_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_USES} PRIVATE rlx_internal)
  rlx_uses_precompiled(${name} rlx_precompiled_basics)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(${name} PUBLIC include)
  endif()
endfunction()

# Makes a library export only what the version script names.
function(rlx_exports name script)
  target_link_options(${name} PRIVATE LINKER:--version-script=${script})
  set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

# For a target whose sources include MLIR's headers.
function(rlx_uses_mlir name)
  target_link_libraries(${name} PRIVATE rlx_internal MLIR)
  add_dependencies(${name} rlx_dialect_generated)
  rlx_uses_precompiled(${name} rlx_precompiled)
endfunction()

# rlx_tablegen(target input.td [output "flags"]...)
function(rlx_tablegen target input)
  set(outputs)
  while(ARGN)
    list(POP_FRONT ARGN name flags)
    separate_arguments(flags)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${name})
    add_custom_command(OUTPUT ${output}
      COMMAND mlir-tblgen ${flags} -I ${PROJECT_SOURCE_DIR}
              "-I$<JOIN:${MLIR_INCLUDE_DIRS},;-I>" --write-if-changed
              ${CMAKE_CURRENT_SOURCE_DIR}/${input} -o ${output} -d ${output}.d
      DEPENDS ${input} DEPFILE ${output}.d COMMAND_EXPAND_LISTS)
    list(APPEND outputs ${output})
  endwhile()
  add_custom_target(${target} DEPENDS ${outputs})
endfunction()

# Generates Passes.h.inc from this folder's Passes.td, with register<group>Passes.
function(rlx_pass_table library group)
  rlx_tablegen(${library}_table Passes.td Passes.h.inc "-gen-pass-decls -name ${group}")
  add_dependencies(rlx_dialect_generated ${library}_table)
endfunction()
