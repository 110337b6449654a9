# The wheel's libraries hold the parts of LLVM and MLIR that they reach, so they
# need neither on the machine.

# Linked as files, since the targets of all these would bring in libLLVM.so.
rlx_static_closure(ours rlx_api)
list(TRANSFORM ours REPLACE ".+" "$<TARGET_FILE:\\0>")
file(GLOB llvm ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
find_library(RLX_STATIC_ZSTD libzstd.a REQUIRED)
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)

if(RLX_CONDA_PREFIX)
  set(libraries ${RLX_CONDA_PREFIX}/lib)
else()
  # Debian has no static ONNX, and its static protobuf is not fit for a shared
  # library, so these travel beside the extension, with the libraries for text. A
  # wheel holds no links, so each goes under the name that the loader asks for.
  set(libraries $ORIGIN/lib)
  get_target_property(onnx_library onnx_proto LOCATION)
  foreach(library ${onnx_library} ${Protobuf_LIBRARY} ${RLX_RE2} ${RLX_UTF8PROC})
    file(REAL_PATH ${library} library)
    string(REGEX MATCH "[^/]+\\.so\\.[0-9]+" soname ${library})
    install(FILES ${library} RENAME ${soname} DESTINATION rlx/lib ${in_wheel})
  endforeach()
endif()

function(rlx_wheel_library name file exports)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE -Wl,--start-group ${ours} ${llvm} -Wl,--end-group
    ${RLX_STATIC_ZSTD} z onnx_proto protobuf::libprotobuf ${RLX_RE2} ${RLX_UTF8PROC}
    Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE $<TARGET_PROPERTY:rlx_api,INTERFACE_LINK_OPTIONS>
    LINKER:--gc-sections,--strip-all)
  add_dependencies(${name} rlx_api)
  rlx_exports(${name} ${exports})
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${file}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/wheel INSTALL_RPATH ${libraries})
  install(TARGETS ${name} LIBRARY DESTINATION rlx ${in_wheel})
endfunction()

rlx_wheel_library(rlx_wheel _native ${CMAKE_CURRENT_SOURCE_DIR}/wheel.map
  $<TARGET_OBJECTS:rlx_python> $<TARGET_OBJECTS:rlx_command>)
nanobind_extension(rlx_wheel)
target_link_libraries(rlx_wheel PRIVATE nanobind-static)
target_link_options(rlx_wheel PRIVATE LINKER:--defsym=rlx_command=main)

if(TARGET rlx_provider)
  # It has a copy of its own, as programs without Python load it.
  rlx_wheel_library(rlx_wheel_provider rlx_provider ${PROJECT_SOURCE_DIR}/provider/exports.map
    $<TARGET_OBJECTS:rlx_provider_code>)
  target_link_options(rlx_wheel_provider PRIVATE LINKER:-z,nodelete)
  add_dependencies(rlx_wheel rlx_wheel_provider rlx_preload)
  install(TARGETS rlx_preload LIBRARY DESTINATION rlx ${in_wheel})
endif()

install(FILES _rlx_command.py DESTINATION . ${in_wheel})

set(as_notice DESTINATION rlx/notices ${in_wheel})
rlx_install_notices(PACKAGES ${RLX_COMPILED_IN} ${RLX_ZSTD_PACKAGE} OPTIONS ${as_notice})
file(GLOB licence ${NB_DIR}/../nanobind-*.dist-info/licenses/LICENSE)
install(FILES "${licence}" RENAME nanobind.copyright ${as_notice})
# The hash table inside nanobind has its licence only at the top of its headers.
file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h text)
string(FIND "${text}" "#ifndef" length)
string(SUBSTRING "${text}" 0 ${length} text)
file(CONFIGURE OUTPUT robin-map.copyright CONTENT "${text}" @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin-map.copyright ${as_notice})
