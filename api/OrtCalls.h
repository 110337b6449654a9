// ONNX Runtime's C API, with exceptions for its statuses. The fallback and the
// provider share it.

#ifndef RLX_API_ORTCALLS_H
#define RLX_API_ORTCALLS_H

#include "rlx/DType.h"
#include "rlx/Error.h"

#include <onnxruntime_c_api.h>

#include <memory>
#include <optional>
#include <vector>

namespace rlx::ort {

/// Loads the library, unless one was adopted. The table has only the functions
/// of `release`.
const OrtApi &api();
/// For code that ONNX Runtime has loaded.
void adopt(const OrtApiBase *base);
/// The N of release 1.N.
unsigned release();

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T *)>;

void check(OrtStatus *status, Error::Kind kind = Error::Kind::Unsupported);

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

/// Calls a pair of functions, which count a list and fill it in.
template <typename T>
std::vector<T> list(auto count, auto fill, auto owner) {
  std::vector<T> all(get<size_t>(count, owner));
  if (!all.empty())
    check(fill(owner, all.data(), all.size()));
  return all;
}

/// With -1 for a size that is not known.
std::vector<int64_t> sizesOf(const OrtTensorTypeAndShapeInfo *info);
/// With "" for a size that has no name.
std::vector<const char *> sizeNamesOf(const OrtTensorTypeAndShapeInfo *info);
std::vector<int64_t> sizesOf(const OrtValue *tensor);

/// Empty for a type that rlx lacks.
std::optional<DType> dtypeOf(const OrtTensorTypeAndShapeInfo *info);
ONNXTensorElementDataType toOrt(DType dtype);
/// ONNX Runtime packs the narrow types, and a Tensor does not.
bool isPacked(DType dtype);

} // namespace rlx::ort

#endif // RLX_API_ORTCALLS_H
