// What the compiler tells a library's runtime of its model.
// codegen/library/Description.cpp writes it, with eight bytes to each member.

#ifndef RLX_RUNTIME_LIBRARY_PROGRAM_H
#define RLX_RUNTIME_LIBRARY_PROGRAM_H

#include "rlx/library.h"
#include "rlx/runtime.h"

/// The input axis that has a symbol as its size.
typedef struct Symbol {
  size_t input, axis;
} Symbol;

typedef struct Program {
  rlx_model model;
  rlx_sizes_fn sizes;
  rlx_run_fn run;
  const void *weights;
  size_t weightBytes;
  /// The code also counts the frozen inputs, which the model leaves out. These
  /// are the code's number for each input, and the start of its `sizes`.
  const size_t *inputNumbers, *inputSizes;
  size_t codeInputCount, sizeCount;
  const Symbol *symbols;
  size_t symbolCount, dataSymbolCount, bufferCount;
  const char *const *dataSymbolNames;
  /// What to say when each fails.
  const char *const *guards;
  /// The names in features.def that the code uses, and then NULL.
  const char *const *features;
} Program;

extern const Program rlxProgram;

/// By its name in features.def.
int rlx_cpu_has(const char *feature);

#endif // RLX_RUNTIME_LIBRARY_PROGRAM_H
