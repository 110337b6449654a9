find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(rlx_python NB_DOMAIN rlx NB_SUPPRESS_WARNINGS NOMINSIZE
  Convert.cpp Graph.cpp Interruptions.cpp Module.cpp Session.cpp WithoutGil.cpp)
target_link_libraries(rlx_python PRIVATE rlx_api rlx_internal Python::NumPy)

# Other wheels bring their own onnx and protobuf, so we export nothing of ours.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(rlx_python PRIVATE LINKER:--version-script=${exports})

# With links to the Python files beside it, the extension can be imported where
# it is built.
set(package ${CMAKE_CURRENT_BINARY_DIR}/rlx)
set_target_properties(rlx_python PROPERTIES OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${package} LINK_DEPENDS ${exports})
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS rlx/*.py rlx/*.pyi rlx/py.typed)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

if(NOT RLX_SANITIZERS)
  include(Wheel.cmake)
endif()
