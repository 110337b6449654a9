#include "python/Bindings.h"

#include <cxxabi.h>
#include <unistd.h>

namespace rlx::python {

/// Python ends a thread that asks for the GIL once the interpreter is exiting,
/// by an unwinding that would abort in a destructor. Such a thread sleeps.
void takeGil(PyThreadState *state) noexcept {
  try {
    PyEval_RestoreThread(state);
  } catch (const abi::__forced_unwind &) {
    while (true)
      pause();
  }
}

} // namespace rlx::python
