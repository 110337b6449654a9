#include "api/Devices.h"
#include "api/Files.h"
#include "api/ModelSource.h"
#include "api/NoFork.h"
#include "api/Ort.h"
#include "ir/Fail.h"
#include "rlx/Transforms.h"

namespace rlx {

Executable compilePinned(ModelSource source, Pinner pin,
                         const CompileOptions &options) {
  NoFork locking;
  if (options.fallback == Fallback::None)
    return compileNatively(openModel(source, pin), pin, options);

  // A missing GPU is no reason to run on the CPU.
  Device::named(options.device);
  // A pipe can be read only once.
  std::unique_ptr<llvm::MemoryBuffer> piped;
  if (std::error_code ignored;
      !source.bytes &&
      !std::filesystem::is_regular_file(source.name, ignored)) {
    piped = readFile(source.name);
    source.bytes = piped->getBuffer();
  }
  std::optional<Error> reason;
  try {
    return compileNatively(openModel(source, pin), pin, options);
  } catch (const Error &error) {
    if (error.kind() == Error::Kind::Invalid || !isOnnx(source))
      throw;
    reason = error;
  }
  try {
    return detail::Engine::wrap(openInOrt(source, pin, options, *reason));
  } catch (const Error &error) {
    // A bug in rlx stays one, whatever ONNX Runtime thinks of the model.
    bool isBug = reason->kind() == Error::Kind::Internal;
    throw Error(isBug ? Error::Kind::Internal : error.kind(),
                llvm::formatv("{0}\nand the fallback failed: {1}",
                              reason->what(), error.what()));
  }
}

static Executable compileWithDims(const ModelSource &source,
                                  CompileOptions options) {
  std::map<std::string, int64_t> dims = std::exchange(options.dims, {});
  return compilePinned(
      source, [&](Graph &graph) { pinDims(graph, dims); }, options);
}

Executable compileModel(const std::filesystem::path &path,
                        const CompileOptions &options) {
  return compileWithDims({path}, options);
}

Executable compileModelFromBytes(std::string_view bytes,
                                 const CompileOptions &options) {
  return compileWithDims({"<bytes>", bytes}, options);
}

} // namespace rlx
