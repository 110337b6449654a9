// What the files of the extension module rlx._native share.

#ifndef RLX_PYTHON_BINDINGS_H
#define RLX_PYTHON_BINDINGS_H

#include <nanobind/nanobind.h>

#include "api/NoFork.h"
#include "builder/Compound.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/SmallVector.h"

namespace rlx::python {

namespace nb = nanobind;

void takeGil(PyThreadState *state) noexcept;

struct WithoutGil {
  WithoutGil() = default;
  WithoutGil(const WithoutGil &) = delete;
  ~WithoutGil() { takeGil(state); }

  PyThreadState *state = PyEval_SaveThread();
};

/// For all but a run. A fork waits with the GIL, so that goes first.
struct Compiling {
  WithoutGil unlocked;
  NoFork locking;
};

/// A graph that Python's threads share, and that never changes.
class SharedGraph {
public:
  explicit SharedGraph(Graph graph) : graph(std::move(graph)) {}

  /// Calls `read` without the GIL.
  auto with(auto read) const {
    Compiling compiling;
    return read(graph);
  }

private:
  Graph graph;
};

void bindConversions(nb::module_ &module);
void bindDevices(nb::module_ &module);
void bindGraph(nb::module_ &module);
void bindSession(nb::module_ &module);

/// A model's text need not be UTF-8; stray bytes become \xNN.
nb::str toStr(std::string_view text);

/// Borrows the elements of an array, a DLPack tensor or a nested list, after a
/// copy if they are not dense, aligned and in native byte order. They last as
/// long as `holder`.
Tensor toInput(nb::handle value, const Port &port, nb::object &holder);

/// Borrows the elements of an array that can be written in place.
Tensor toOutput(nb::handle array, const Port &port);

/// An array that shares the tensor's elements.
nb::object toArray(Tensor tensor);

/// As in ONNX's "tensor(...)".
std::string_view onnxName(DType dtype);

/// Any array of NumPy as one of objects, with its shape and its items.
struct Objects {
  Objects(nb::handle value, const Port &port);
  explicit Objects(const std::vector<int64_t> &shape);

  nb::object array;
  std::vector<int64_t> shape;
  std::span<PyObject *> items;
};

/// Between ONNX Runtime's forms of any value, and the tensors of all ports.
/// Those last as long as `holders`.
void toInputs(nb::handle value, const Compound &input,
              std::span<Tensor> tensors,
              llvm::SmallVectorImpl<nb::object> &holders);
nb::object toOutput(const Compound &output, std::span<const Tensor> tensors);

} // namespace rlx::python

#endif // RLX_PYTHON_BINDINGS_H
