#include "api/Ort.h"

#include "api/NoFork.h"
#include "ir/Fail.h"

#if RLX_HAS_ORT_HEADER

#include "api/Companions.h"
#include "api/OrtCalls.h"
#include "provider/adding.h"
#include "provider/names.h"

#include "llvm/ADT/STLExtras.h"

#include <mutex>

using namespace rlx::ort;

namespace rlx {
namespace {

/// Never released, since a session may outlive any static. Errors reach the
/// user as statuses, so the log is kept quiet.
const OrtEnv *environment() {
  static const auto *shared =
      get<OrtEnv *>(api().CreateEnv, ORT_LOGGING_LEVEL_FATAL, "rlx");
  return shared;
}

/// A tensor whose rank is not declared gets a scalar's shape.
TensorType typeOf(const OrtTypeInfo *type, const std::string &port) {
  if (get<ONNXType>(api().GetOnnxTypeFromTypeInfo, type) != ONNX_TYPE_TENSOR)
    unsupported("'{0}' is not a tensor, so rlx cannot pass it on", port);
  const auto *info = get<const OrtTensorTypeAndShapeInfo *>(
      api().CastTypeInfoToTensorInfo, type);
  std::optional<DType> dtype = ort::dtypeOf(info);
  if (!dtype || isPacked(*dtype))
    unsupported("rlx cannot pass on the element type of '{0}'", port);
  Shape shape;
  for (auto [axis, size, name] :
       llvm::enumerate(sizesOf(info), sizeNamesOf(info)))
    if (size >= 0)
      shape.emplace_back(size);
    else
      shape.push_back(Dim::symbol(
          *name ? name : llvm::formatv("{0}_dim{1}", port, axis).str()));
  return {*dtype, shape};
}

Tensor copyOf(OrtValue *value, DType dtype) {
  Tensor tensor = Tensor::uninitialized(dtype, sizesOf(value));
  std::copy_n(
      static_cast<char *>(get<void *>(api().GetTensorMutableData, value)),
      tensor.byteSize(), static_cast<char *>(tensor.data()));
  return tensor;
}

void addProvider(OrtSessionOptions *session, const CompileOptions &options) {
  auto set = [&](const std::string &key, const std::string &value) {
    check(api().AddSessionConfigEntry(
        session, (RLX_PROVIDER_PREFIX + key).c_str(), value.c_str()));
  };
  set("threads", std::to_string(options.threads));
  set("precision", options.precision == Precision::BF16 ? "bf16" : "f32");
  set("winograd", options.winograd ? "1" : "0");
  set("cache", options.cache ? "1" : "0");
  static std::mutex adding;
  std::scoped_lock lock(adding);
  check(rlx_add_provider(&api(), environment(), providerLibrary().c_str(),
                         session));
  NoFork::closeFirst();
}

Owned<OrtSession> openSession(const ModelSource &source,
                              const CompileOptions &compiling, bool isSplit) {
  auto options = make(api().ReleaseSessionOptions, api().CreateSessionOptions);
  check(api().SetIntraOpNumThreads(options.get(),
                                   static_cast<int>(compiling.threads)));
  if (isSplit)
    addProvider(options.get(), compiling);
  if (compiling.level == 0)
    check(
        api().SetSessionGraphOptimizationLevel(options.get(), ORT_DISABLE_ALL));
  if (!source.dataFolder.empty())
    check(api().AddSessionConfigEntry(
        options.get(), "session.model_external_initializers_file_folder_path",
        source.dataFolder.c_str()));
  if (source.bytes)
    return make(api().ReleaseSession, api().CreateSessionFromArray,
                environment(), source.bytes->data(), source.bytes->size(),
                options.get());
  return make(api().ReleaseSession, api().CreateSession, environment(),
              source.name.c_str(), options.get());
}

/// A session that a forked child opens again. The parent's threads are not in
/// the child, and may have left the locks of their pool taken: they go on
/// looking for work after a run has returned.
class ForkableSession {
public:
  ForkableSession(const ModelSource &given, const CompileOptions &chosen,
                  bool isSplit)
      : source(given), bytes(given.bytes.value_or("")), options(chosen),
        isSplit(isSplit) {
    options.threads = detail::Engine::threadCount(chosen.threads);
    if (given.bytes)
      source.bytes = bytes;
    else
      source.name = std::filesystem::absolute(given.name);
    written = lastWrite();
    session = openSession(source, options, isSplit).release();
  }
  ForkableSession(const ForkableSession &) = delete;
  ~ForkableSession() {
    // Releasing it waits for its threads.
    if (NoFork locking; isOwn && generation == NoFork::generation())
      api().ReleaseSession(session);
  }

  OrtSession *get() {
    NoFork locking;
    std::scoped_lock lock(mutex);
    if (generation != NoFork::generation()) {
      generation = NoFork::generation();
      // Once the file is gone or has changed, only the parent's has the model.
      isOwn = false;
      if (lastWrite() == written) {
        session = openSession(source, options, isSplit).release();
        isOwn = true;
      }
    }
    return session;
  }

private:
  std::filesystem::file_time_type lastWrite() const {
    std::error_code ignored;
    return std::filesystem::last_write_time(source.bytes ? "" : source.name,
                                            ignored);
  }

  ModelSource source;
  std::string bytes;
  CompileOptions options;
  bool isSplit;
  unsigned generation = NoFork::generation();
  std::filesystem::file_time_type written;
  std::mutex mutex;
  OrtSession *session = nullptr;
  bool isOwn = true;
};

class OrtEngine : public detail::Engine {
public:
  OrtEngine(const ModelSource &source, Pinner pin,
            const CompileOptions &options, bool isSplit)
      : session(source, options, isSplit) {
    inputs = ports(api().SessionGetInputCount, api().SessionGetInputName,
                   api().SessionGetInputTypeInfo);
    for (Port port : ports(api().SessionGetOverridableInitializerCount,
                           api().SessionGetOverridableInitializerName,
                           api().SessionGetOverridableInitializerTypeInfo)) {
      port.hasDefault = true;
      inputs.push_back(port);
    }
    inputs = pinPorts(inputs, pin);
    outputs = ports(api().SessionGetOutputCount, api().SessionGetOutputName,
                    api().SessionGetOutputTypeInfo);
  }

  std::vector<Tensor> run(Tensors given, Stop) override {
    checkInputs(given);
    std::vector<Owned<OrtValue>> owned;
    std::vector<const OrtValue *> values;
    std::vector<const char *> names, wanted;
    for (auto [port, tensor] : llvm::zip(inputs, given)) {
      if (!tensor)
        continue;
      owned.push_back(make(
          api().ReleaseValue, api().CreateTensorWithDataAsOrtValue,
          memory.get(), tensor.data(), tensor.byteSize(), tensor.shape().data(),
          tensor.shape().size(), toOrt(tensor.dtype())));
      values.push_back(owned.back().get());
      names.push_back(port.name.c_str());
    }
    wanted.reserve(outputs.size());
    for (const Port &port : outputs)
      wanted.push_back(port.name.c_str());

    std::vector<OrtValue *> made(outputs.size());
    check(api().Run(session.get(), nullptr, names.data(), values.data(),
                    values.size(), wanted.data(), wanted.size(), made.data()),
          Error::Kind::Invalid);
    for (OrtValue *value : made)
      owned.emplace_back(value, api().ReleaseValue);
    std::vector<Tensor> results;
    for (auto [port, value] : llvm::zip(outputs, made))
      results.push_back(copyOf(value, port.type.dtype));
    return results;
  }

  void run(Tensors given, Tensors results, Stop stop) override {
    checkOutputCount(results);
    auto place = [&](size_t index, std::span<const int64_t> shape) {
      checkOutput(outputs[index], results[index], shape);
      return results[index].data();
    };
    runPlacing(given, place, stop);
  }

  std::vector<std::vector<int64_t>> outputShapes(Tensors given,
                                                 Stop stop) override {
    std::vector<std::vector<int64_t>> shapes;
    for (const Tensor &result : run(given, stop))
      shapes.push_back(result.shape());
    return shapes;
  }

  std::vector<KernelProfile> profile(Tensors, unsigned) override {
    unsupported("a model that runs in ONNX Runtime has no kernels to profile");
  }

private:
  std::vector<Port> ports(auto count, auto nameAt, auto typeAt) {
    auto *allocator = get<OrtAllocator *>(api().GetAllocatorWithDefaultOptions);
    std::vector<Port> found(get<size_t>(count, session.get()));
    for (auto [i, port] : llvm::enumerate(found)) {
      char *name = get<char *>(nameAt, session.get(), i, allocator);
      port.name = name;
      allocator->Free(allocator, name);
      port.type =
          typeOf(make(api().ReleaseTypeInfo, typeAt, session.get(), i).get(),
                 port.name);
    }
    return found;
  }

  /// ONNX Runtime checks the rest, but does not know what is pinned.
  void checkInputs(Tensors given) const {
    if (given.size() > inputs.size())
      invalid("the model has {0} input(s), but {1} were given", inputs.size(),
              given.size());
    for (auto [i, port] : llvm::enumerate(inputs)) {
      if (i >= given.size() || !given[i]) {
        if (!port.hasDefault)
          invalid("input \"{0}\" is missing", port.name);
        continue;
      }
      for (auto [dim, size] : llvm::zip(port.type.shape, given[i].shape()))
        if (dim.isConstant() && dim != size)
          invalid("input \"{0}\" should be {1}, but is {2}", port.name,
                  port.type.str(), given[i].type().str());
    }
  }

  ForkableSession session;
  Owned<OrtMemoryInfo> memory =
      make(api().ReleaseMemoryInfo, api().CreateCpuMemoryInfo,
           OrtDeviceAllocator, OrtMemTypeDefault);
};

} // namespace
} // namespace rlx

#endif

std::shared_ptr<rlx::detail::Engine>
rlx::openInOrt(const ModelSource &source, Pinner pin,
               const CompileOptions &options, const Error &reason) {
#if RLX_HAS_ORT_HEADER
  auto open = [&](bool isSplit, const char *how) {
    auto engine = std::make_shared<OrtEngine>(source, pin, options, isSplit);
    engine->notices.push_back(std::string(how) + ": " + reason.what());
    return engine;
  };
  // The provider would meet a bug again.
  if (release() >= RLX_PROVIDER_API && reason.kind() != Error::Kind::Internal)
    try {
      return open(true, "the model runs in ONNX Runtime, which leaves to rlx "
                        "the parts that it can compile");
    } catch (const Error &) { // NOLINT(bugprone-empty-catch)
      // If the provider is not the cause, the same error follows.
    }
  return open(false,
              "the whole model runs in ONNX Runtime, as rlx cannot compile it");
#else
  unsupported("this rlx was built without ONNX Runtime's header; build it with "
              "RLX_ORT_INCLUDE_DIR set");
#endif
}
