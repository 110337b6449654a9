rlx_library(rlx_evaluator
  SOURCES
    Array.cpp
    Elementwise.cpp
    Evaluator.cpp
    Indexing.cpp
    Products.cpp
    Reductions.cpp
    Windows.cpp
  USES rlx_dialect)
rlx_uses_mlir(rlx_evaluator)
