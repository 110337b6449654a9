rlx_library(rlx_evaluator
  SOURCES
    Array.cpp
    Elementwise.cpp
    Evaluator.cpp
    Indexing.cpp
    Products.cpp
    Reductions.cpp
    Tabular.cpp
    Windows.cpp
  USES rlx_dialect rlx_text)
rlx_uses_mlir(rlx_evaluator)
