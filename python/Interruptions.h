#ifndef RLX_PYTHON_INTERRUPTIONS_H
#define RLX_PYTHON_INTERRUPTIONS_H

#include "python/Bindings.h"

namespace rlx::python {

/// What can stop one run: RunOptions.terminate, and on the main thread a signal
/// whose handler raises, as that of Ctrl-C does.
class Interruptions {
public:
  /// `options` may be None. Throws if they say to stop already.
  explicit Interruptions(nb::handle options);

  /// Calls `run` without the GIL, with a function that tells whether to stop.
  void around(llvm::function_ref<void(llvm::function_ref<bool()>)> run);

  /// Called once, when the module is imported.
  static void findMainThread();

private:
  bool lookInPython(PyThreadState *state);

  /// The bytearray in which RunOptions mirrors `terminate`, or null.
  nb::object flag;
  /// ONNX Runtime's RunOptions, which only Python can read, or null.
  nb::object foreign;
  std::optional<nb::python_error> raised;
  int64_t lastLook = 0;
};

} // namespace rlx::python

#endif // RLX_PYTHON_INTERRUPTIONS_H
