#include "api/Ort.h"

#include "api/NoFork.h"
#include "ir/Fail.h"

#if RLX_HAS_ORT_HEADER

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Process.h"

#include <onnxruntime_c_api.h>

#include <dlfcn.h>
#include <mutex>

namespace rlx {
namespace {

/// That of release 1.16. The table of functions only grows, so any later
/// library serves, whichever header rlx was built with.
constexpr uint32_t apiVersion = 16;

const OrtApi *loadApi() {
  // Its telemetry starts with the library, before the API could stop it.
  setenv("ORT_DISABLE_TELEMETRY", "1", /*replace=*/0);
  std::string path = llvm::sys::Process::GetEnv("RLX_ORT_LIBRARY").value_or("");
  if (path.empty())
    path = "libonnxruntime.so.1";
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void *entry = library ? dlsym(library, "OrtGetApiBase") : nullptr;
  if (!entry)
    unsupported("cannot load ONNX Runtime: {0}; set RLX_ORT_LIBRARY to the "
                "path of its libonnxruntime.so",
                dlerror());
  const OrtApiBase *base = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
  if (const OrtApi *table = base->GetApi(apiVersion))
    return table;
  unsupported("ONNX Runtime {0} is too old: rlx needs 1.{1} or later",
              base->GetVersionString(), apiVersion);
}

const OrtApi &api() {
  static const OrtApi *table = loadApi();
  return *table;
}

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T *)>;

void check(OrtStatus *status, Error::Kind kind = Error::Kind::Unsupported) {
  if (Owned<OrtStatus> owned{status, api().ReleaseStatus})
    throw Error(
        kind, "ONNX Runtime says: " +
                  llvm::StringRef(api().GetErrorMessage(status)).rtrim().str());
}

/// Calls a function whose last parameter takes its result.
template <typename T>
T get(auto function, auto... arguments) {
  T result{};
  check(function(arguments..., &result));
  return result;
}

template <typename T>
Owned<T> make(void (*release)(T *), auto function, auto... arguments) {
  return {get<T *>(function, arguments...), release};
}

/// Never released, since a session may outlive any static. Errors reach the
/// user as statuses, so the log is kept quiet.
const OrtEnv *environment() {
  static const auto *shared =
      get<OrtEnv *>(api().CreateEnv, ORT_LOGGING_LEVEL_FATAL, "rlx");
  return shared;
}

std::vector<int64_t> sizesOf(const OrtTensorTypeAndShapeInfo *info) {
  std::vector<int64_t> sizes(get<size_t>(api().GetDimensionsCount, info));
  check(api().GetDimensions(info, sizes.data(), sizes.size()));
  return sizes;
}

/// ONNX Runtime numbers the types from 24 on in an order of its own.
constexpr int lastSharedNumber = 23, ortF8E8M0 = 26;

std::optional<DType> fromOrt(int number) {
  if (number == ortF8E8M0)
    return DType::F8E8M0;
  return number > lastSharedNumber ? std::nullopt : dtypeFromOnnx(number);
}

ONNXTensorElementDataType toOrt(DType dtype) {
  return static_cast<ONNXTensorElementDataType>(
      dtype == DType::F8E8M0 ? ortF8E8M0 : toOnnx(dtype));
}

/// A tensor whose rank is not declared gets a scalar's shape.
TensorType typeOf(const OrtTypeInfo *type, const std::string &port) {
  if (get<ONNXType>(api().GetOnnxTypeFromTypeInfo, type) != ONNX_TYPE_TENSOR)
    unsupported("'{0}' is not a tensor, so rlx cannot pass it on", port);
  const auto *info = get<const OrtTensorTypeAndShapeInfo *>(
      api().CastTypeInfoToTensorInfo, type);
  std::optional<DType> dtype =
      fromOrt(get<ONNXTensorElementDataType>(api().GetTensorElementType, info));
  // ONNX Runtime packs the narrow types, and a Tensor does not.
  if (!dtype || (bitWidth(*dtype) < 8 && dtype != DType::Bool))
    unsupported("rlx cannot pass on the element type of '{0}'", port);
  std::vector<int64_t> sizes = sizesOf(info);
  std::vector<const char *> names(sizes.size());
  check(api().GetSymbolicDimensions(info, names.data(), names.size()));
  Shape shape;
  for (auto [axis, size, name] : llvm::enumerate(sizes, names))
    if (size >= 0)
      shape.emplace_back(size);
    else
      shape.push_back(Dim::symbol(
          *name ? name : llvm::formatv("{0}_dim{1}", port, axis).str()));
  return {*dtype, shape};
}

Tensor copyOf(OrtValue *value, DType dtype) {
  auto info = make(api().ReleaseTensorTypeAndShapeInfo,
                   api().GetTensorTypeAndShape, value);
  Tensor tensor = Tensor::uninitialized(dtype, sizesOf(info.get()));
  std::copy_n(
      static_cast<char *>(get<void *>(api().GetTensorMutableData, value)),
      tensor.byteSize(), static_cast<char *>(tensor.data()));
  return tensor;
}

Owned<OrtSession> openSession(const ModelSource &source, unsigned threads,
                              unsigned level) {
  auto options = make(api().ReleaseSessionOptions, api().CreateSessionOptions);
  check(api().SetIntraOpNumThreads(options.get(), static_cast<int>(threads)));
  if (level == 0)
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
  ForkableSession(const ModelSource &given, unsigned threads, unsigned level)
      : source(given), bytes(given.bytes.value_or("")), threads(threads),
        level(level) {
    if (given.bytes)
      source.bytes = bytes;
    else
      source.name = std::filesystem::absolute(given.name);
    written = lastWrite();
    session = openSession(source, threads, level).release();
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
        session = openSession(source, threads, level).release();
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
  unsigned threads, level, generation = NoFork::generation();
  std::filesystem::file_time_type written;
  std::mutex mutex;
  OrtSession *session = nullptr;
  bool isOwn = true;
};

class OrtEngine : public detail::Engine {
public:
  OrtEngine(const ModelSource &source, Pinner pin,
            const CompileOptions &options)
      : session(source, threadCount(options.threads), options.level) {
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
    std::vector<Tensor> made = run(given, stop);
    for (auto [port, from, to] : llvm::zip(outputs, made, results)) {
      checkOutput(port, to, from.shape());
      std::copy_n(static_cast<char *>(from.data()), from.byteSize(),
                  static_cast<char *>(to.data()));
    }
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
               const CompileOptions &options) {
#if RLX_HAS_ORT_HEADER
  return std::make_shared<OrtEngine>(source, pin, options);
#else
  unsupported("this rlx was built without ONNX Runtime's header; build it with "
              "RLX_ORT_INCLUDE_DIR set");
#endif
}
