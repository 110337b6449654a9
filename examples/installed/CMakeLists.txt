# A project of its own, which builds the demo against an installed rlx.
cmake_minimum_required(VERSION 3.25)
project(rlx_installed_example LANGUAGES CXX)

find_package(rlx REQUIRED)

add_executable(classify-digits ../ClassifyDigits.cpp)
target_link_libraries(classify-digits PRIVATE rlx::rlx)
