#include "tools/rlx/LoadedLibrary.h"

#include "api/Files.h"
#include "frontend/onnx/Importer.h"
#include "ir/Fail.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>

namespace rlx::cli {
namespace {

/// dlopen would crash on a file that is cut short, call one of another
/// architecture missing, and run a foreign one's constructors.
void checkLoadable(const std::string &path) {
  std::unique_ptr<llvm::MemoryBuffer> bytes = readFile(path);
  auto file = llvm::expectedToOptional(
      llvm::object::ObjectFile::createELFObjectFile(*bytes));
  if (!file)
    invalid("{0}: the library is cut short or damaged", path);
  auto &elf = llvm::cast<llvm::object::ELFObjectFileBase>(**file);
  if (llvm::none_of(elf.getDynamicSymbolIterators(), [](const auto &symbol) {
        return llvm::expectedToOptional(symbol.getName()) == RLX_MODEL_SYMBOL;
      }))
    invalid("{0}: the library was not made by `rlx compile`", path);
  llvm::Triple host(llvm::sys::getProcessTriple());
  if (elf.getArch() != host.getArch())
    invalid("{0}: the library is for {1}, but this machine is {2}", path,
            host.getArchTypeName(elf.getArch()), host.getArchName());
}

const rlx_model *open(const std::string &path) {
  checkLoadable(path);
  // A bare name would be searched for in the system's folders.
  void *handle = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW);
  void *function = handle ? dlsym(handle, RLX_MODEL_SYMBOL) : nullptr;
  if (!function)
    invalid("cannot load '{0}': {1}", path, dlerror());
  return reinterpret_cast<rlx_model_fn>(function)();
}

std::vector<Port> portsOf(llvm::ArrayRef<rlx_port> described) {
  std::set<llvm::StringRef> names;
  for (const rlx_port &port : described)
    names.insert(port.size_names, port.size_names + port.rank);
  // Inputs that are made up have to keep to a sum of other sizes.
  auto named = [&](llvm::StringRef name) {
    Dim sum;
    for (llvm::StringRef term : llvm::split(name, " + ")) {
      if (!names.contains(term))
        return Dim::symbol(name.str());
      sum = sum + Dim::symbol(term.str());
    }
    return sum;
  };
  std::vector<Port> ports;
  for (const rlx_port &port : described) {
    std::optional<DType> dtype = dtypeFromOnnx(int(port.type));
    if (!dtype)
      unsupported("'{0}' has the unknown element type {1}", port.name,
                  port.type);
    Shape shape;
    for (size_t axis = 0; axis < port.rank; ++axis)
      shape.push_back(port.shape[axis] < 0 ? named(port.size_names[axis])
                                           : port.shape[axis]);
    ports.push_back({port.name, {*dtype, shape}});
  }
  return ports;
}

} // namespace

bool LoadedLibrary::isLibrary(const std::string &path) {
  // Looking into a pipe would take its bytes.
  llvm::file_magic magic;
  return llvm::sys::fs::is_regular_file(path) &&
         !llvm::identify_magic(path, magic) &&
         magic == llvm::file_magic::elf_shared_object;
}

LoadedLibrary::LoadedLibrary(const std::string &path, const PinFlags &pins,
                             const RunFlags &flags)
    : model(open(path)),
      outputPorts(portsOf({model->outputs, model->output_count})) {
  if (flags.anyGiven())
    invalid("{0}: the library is compiled already, so options for the "
            "compiler belong with `rlx compile`",
            path);
  inputPorts =
      pinPorts(portsOf({model->inputs, model->input_count}), std::cref(pins));

  rlx_options options{sizeof(options), flags.options().threads};
  rlx_session *created = nullptr;
  if (rlx_error error; model->create(&options, &created, &error) != RLX_OK)
    invalid("{0}: {1}", path, error.message);
  session.reset(created, model->destroy);
}

std::vector<rlx_tensor> LoadedLibrary::call(std::span<const Tensor> inputs,
                                            const rlx_buffer *buffers) const {
  std::vector<rlx_tensor> given, results(outputPorts.size());
  for (auto [port, tensor] : llvm::zip_equal(inputPorts, inputs)) {
    if (tensor.dtype() != port.type.dtype)
      invalid("input \"{0}\" should be {1}, but is {2}", port.name,
              port.type.str(), tensor.type().str());
    given.push_back({toOnnx(tensor.dtype()), tensor.shape().size(),
                     tensor.shape().data(), tensor.data(), tensor.byteSize()});
  }
  if (rlx_error error; model->run(session.get(), given.data(), buffers,
                                  results.data(), &error) != RLX_OK)
    invalid("{0}", error.message);
  return results;
}

std::vector<Tensor> LoadedLibrary::run(std::span<const Tensor> inputs) const {
  std::vector<Tensor> outputs;
  for (auto [port, result] : llvm::zip(outputPorts, call(inputs, nullptr)))
    outputs.push_back(Tensor::borrow(port.type.dtype,
                                     {result.shape, result.shape + result.rank},
                                     const_cast<void *>(result.data), session));
  return outputs;
}

void LoadedLibrary::run(std::span<const Tensor> inputs,
                        std::span<const Tensor> outputs) const {
  llvm::SmallVector<rlx_buffer> buffers;
  for (const Tensor &output : outputs)
    buffers.push_back({output.data(), output.byteSize()});
  call(inputs, buffers.data());
}

} // namespace rlx::cli
