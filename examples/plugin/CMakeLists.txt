# A project of its own, which builds against an installed rlx.
cmake_minimum_required(VERSION 3.25)
project(rlx_plugin_example LANGUAGES CXX)

find_package(rlx REQUIRED COMPONENTS dialect)

add_library(squares MODULE Squares.cpp)
target_link_libraries(squares PRIVATE rlx::dialect)
