add_executable(rlx
  Bench.cpp
  Cache.cpp
  Compile.cpp
  Convert.cpp
  Hash.cpp
  Inputs.cpp
  Inspect.cpp
  LoadedLibrary.cpp
  Main.cpp
  Options.cpp
  Profile.cpp
  Progress.cpp
  Run.cpp)
target_link_libraries(rlx PRIVATE rlx_api rlx_internal ${CMAKE_DL_LIBS})
