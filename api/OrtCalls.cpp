#include "api/OrtCalls.h"

#include "ir/Fail.h"
#include "rlx/Interop.h"

#include "llvm/Support/Process.h"
#include "llvm/Support/VersionTuple.h"

#include <dlfcn.h>

namespace rlx::ort {
namespace {

/// The table of functions only grows, so any later library serves.
constexpr unsigned oldestRelease = 16;
/// ONNX Runtime numbers the types from 24 on in an order of its own.
constexpr int lastSharedNumber = 23, ortF8E8M0 = 26;

const OrtApiBase *adopted = nullptr;

const OrtApiBase *load() {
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
  return reinterpret_cast<decltype(&OrtGetApiBase)>(entry)();
}

const OrtApiBase &base() {
  static const OrtApiBase *found = adopted ? adopted : load();
  return *found;
}

} // namespace

void adopt(const OrtApiBase *base) { adopted = base; }

unsigned release() {
  llvm::VersionTuple version;
  std::ignore = version.tryParse(base().GetVersionString());
  return version.getMinor().value_or(0);
}

const OrtApi &api() {
  static const OrtApi *table = base().GetApi(oldestRelease);
  if (!table)
    unsupported("ONNX Runtime {0} is too old: rlx needs 1.{1} or later",
                base().GetVersionString(), oldestRelease);
  return *table;
}

void check(OrtStatus *status, Error::Kind kind) {
  if (Owned<OrtStatus> owned{status, api().ReleaseStatus})
    throw Error(
        kind, "ONNX Runtime says: " +
                  llvm::StringRef(api().GetErrorMessage(status)).rtrim().str());
}

std::vector<int64_t> sizesOf(const OrtTensorTypeAndShapeInfo *info) {
  return list<int64_t>(api().GetDimensionsCount, api().GetDimensions, info);
}

std::vector<const char *> sizeNamesOf(const OrtTensorTypeAndShapeInfo *info) {
  return list<const char *>(api().GetDimensionsCount,
                            api().GetSymbolicDimensions, info);
}

std::vector<int64_t> sizesOf(const OrtValue *tensor) {
  return sizesOf(make(api().ReleaseTensorTypeAndShapeInfo,
                      api().GetTensorTypeAndShape, tensor)
                     .get());
}

std::optional<DType> dtypeOf(const OrtTensorTypeAndShapeInfo *info) {
  int number = get<ONNXTensorElementDataType>(api().GetTensorElementType, info);
  if (number == ortF8E8M0)
    return DType::F8E8M0;
  return number > lastSharedNumber ? std::nullopt : dtypeFromOnnx(number);
}

ONNXTensorElementDataType toOrt(DType dtype) {
  return static_cast<ONNXTensorElementDataType>(
      dtype == DType::F8E8M0 ? ortF8E8M0 : toOnnx(dtype));
}

bool isPacked(DType dtype) {
  return bitWidth(dtype) < 8 && dtype != DType::Bool;
}

} // namespace rlx::ort
