#ifndef RLX_API_ORT_H
#define RLX_API_ORT_H

#include "api/Engine.h"
#include "api/ModelSource.h"

namespace rlx {

/// Loads ONNX Runtime's shared library, and gives it an ONNX model that rlx has
/// refused for `reason`. A notice says so.
std::shared_ptr<detail::Engine> openInOrt(const ModelSource &source, Pinner pin,
                                          const CompileOptions &options,
                                          const Error &reason);

} // namespace rlx

#endif // RLX_API_ORT_H
