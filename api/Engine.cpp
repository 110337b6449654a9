#include "api/Engine.h"

#include "ir/Limits.h"
#include "rlx/runtime.h"

#include "llvm/ADT/STLExtras.h"

namespace rlx {

unsigned detail::Engine::threadCount(unsigned option) {
  constexpr unsigned maxThreads = 1024;
  if (option > maxThreads)
    invalid("{0} threads are above the limit of {1}", option, maxThreads);
  return option ? option : rlx_available_cpus();
}

void detail::Engine::checkOutputCount(Tensors results) const {
  if (results.size() != outputs.size())
    invalid("the model has {0} output(s), but {1} were given", outputs.size(),
            results.size());
}

void detail::Engine::checkOutput(const Port &port, const Tensor &tensor,
                                 std::span<const int64_t> shape) {
  if (!tensor || tensor.dtype() != port.type.dtype ||
      !llvm::equal(tensor.shape(), shape))
    invalid("output \"{0}\" needs a tensor of {1}, but has {2}", port.name,
            TensorType{port.type.dtype, {shape.begin(), shape.end()}}.str(),
            tensor ? tensor.type().str() : "none");
}

void detail::Engine::copyOut(Tensors results, Placer place) {
  for (auto [index, result] : llvm::enumerate(results))
    std::copy_n(static_cast<char *>(result.data()), result.byteSize(),
                static_cast<char *>(place(index, result.shape())));
}

void detail::Engine::runPlacing(Tensors given, Placer place, Stop stop) {
  copyOut(run(given, stop), place);
}

const std::vector<Port> &Executable::inputs() const { return engine->inputs; }

const std::vector<Port> &Executable::outputs() const { return engine->outputs; }

const std::vector<std::string> &Executable::notices() const {
  return engine->notices;
}

std::vector<Tensor> Executable::run(std::span<const Tensor> inputs) const {
  return reportingOutOfMemory([&] { return engine->run(inputs, nullptr); });
}

void Executable::run(std::span<const Tensor> inputs,
                     std::span<const Tensor> outputs) const {
  reportingOutOfMemory([&] { engine->run(inputs, outputs, nullptr); });
}

std::vector<std::vector<int64_t>>
Executable::outputShapes(std::span<const Tensor> inputs) const {
  return reportingOutOfMemory(
      [&] { return engine->outputShapes(inputs, nullptr); });
}

std::vector<KernelProfile> profile(const Executable &executable,
                                   std::span<const Tensor> inputs,
                                   unsigned runs) {
  return reportingOutOfMemory(
      [&] { return detail::Engine::of(executable).profile(inputs, runs); });
}

} // namespace rlx
