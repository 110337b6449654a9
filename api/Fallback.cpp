#include "api/Files.h"
#include "api/ModelSource.h"
#include "api/Ort.h"
#include "ir/Fail.h"
#include "rlx/Transforms.h"

namespace rlx {

Executable compilePinned(ModelSource source, Pinner pin,
                         const CompileOptions &options) {
  if (options.fallback == Fallback::None)
    return compile(loadPinned(source, pin), options);

  // A pipe can be read only once.
  std::unique_ptr<llvm::MemoryBuffer> piped;
  if (std::error_code ignored;
      !source.bytes &&
      !std::filesystem::is_regular_file(source.name, ignored)) {
    piped = readFile(source.name);
    source.bytes = piped->getBuffer();
  }
  std::string reason;
  try {
    return compile(loadPinned(source, pin), options);
  } catch (const Error &error) {
    if (error.kind() != Error::Kind::Unsupported || !isOnnx(source))
      throw;
    reason = error.what();
  }
  try {
    std::shared_ptr<detail::Engine> engine = openInOrt(source, pin, options);
    engine->notices.push_back(
        "the whole model runs in ONNX Runtime, as rlx cannot compile it: " +
        reason);
    return detail::Engine::wrap(std::move(engine));
  } catch (const Error &error) {
    throw Error(error.kind(),
                reason + "\nand the fallback failed: " + error.what());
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
