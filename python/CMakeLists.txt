find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(rlx_python NB_DOMAIN rlx NB_SUPPRESS_WARNINGS NOMINSIZE
  Compounds.cpp Convert.cpp Devices.cpp Graph.cpp Interruptions.cpp Module.cpp Session.cpp
  WithoutGil.cpp)
target_link_libraries(rlx_python PRIVATE rlx_api rlx_internal Python::NumPy)

# Other wheels bring their own onnx and protobuf, so we export nothing of ours.
rlx_exports(rlx_python ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# With links to the Python files beside it, the extension can be imported where
# it is built.
set(package ${CMAKE_CURRENT_BINARY_DIR}/rlx)
set_target_properties(rlx_python PROPERTIES OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/rlx
  rlx/*.py rlx/*.pyi rlx/py.typed)
foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/rlx/${file} ${package}/${file} SYMBOLIC)
endforeach()
if(TARGET rlx_provider)
  add_dependencies(rlx_python rlx_provider)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/lib/rlx/librlx_provider.so
    ${package}/librlx_provider.so SYMBOLIC)
endif()

if(NOT RLX_SANITIZERS)
  include(Wheel.cmake)
endif()
