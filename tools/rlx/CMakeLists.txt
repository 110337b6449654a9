# Objects, so that a test can link the command with a faulty compiler.
add_library(rlx_command OBJECT
  Bench.cpp
  Cache.cpp
  Compile.cpp
  Convert.cpp
  Devices.cpp
  Diff.cpp
  Exec.cpp
  Hash.cpp
  Inputs.cpp
  Inspect.cpp
  LoadedLibrary.cpp
  Main.cpp
  Options.cpp
  Profile.cpp
  Progress.cpp
  Run.cpp
  Summary.cpp
  debug/Difference.cpp
  debug/Drawing.cpp
  debug/Nodes.cpp
  debug/Piece.cpp
  debug/Search.cpp
  debug/Stages.cpp
  debug/Taps.cpp)
target_link_libraries(rlx_command PUBLIC rlx_api ${CMAKE_DL_LIBS})
rlx_uses_mlir(rlx_command)

add_executable(rlx)
target_link_libraries(rlx PRIVATE rlx_command)
if(TARGET rlx_provider)
  add_dependencies(rlx rlx_provider rlx_preload)
endif()
