#ifndef RLX_TOOLS_RLX_LOADEDLIBRARY_H
#define RLX_TOOLS_RLX_LOADEDLIBRARY_H

#include "rlx/library.h"
#include "tools/rlx/Options.h"

namespace rlx::cli {

/// A shared library from `rlx compile`, in the place of an Executable.
class LoadedLibrary {
public:
  /// By the file's content.
  static bool isLibrary(const std::string &path);

  /// The pins give the sizes of inputs that are made up.
  LoadedLibrary(const std::string &path, const PinFlags &pins,
                const RunFlags &flags);

  const std::vector<Port> &inputs() const { return inputPorts; }
  const std::vector<Port> &outputs() const { return outputPorts; }

  /// The outputs last until the next run.
  std::vector<Tensor> run(std::span<const Tensor> inputs) const;
  void run(std::span<const Tensor> inputs,
           std::span<const Tensor> outputs) const;

private:
  std::vector<rlx_tensor> call(std::span<const Tensor> inputs,
                               const rlx_buffer *buffers) const;

  const rlx_model *model;
  std::shared_ptr<rlx_session> session;
  std::vector<Port> inputPorts, outputPorts;
};

/// Calls `use` with the model as a LoadedLibrary or as an Executable.
void withRunnable(const ModelArgument &model, const PinFlags &pins,
                  const RunFlags &flags, auto use) {
  if (LoadedLibrary::isLibrary(model.name()))
    return use(LoadedLibrary(model.name(), pins, flags));
  use(model.compile(pins, flags.options()));
}

} // namespace rlx::cli

#endif // RLX_TOOLS_RLX_LOADEDLIBRARY_H
