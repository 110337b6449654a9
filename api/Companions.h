// The libraries that are installed with rlx, and that others load.

#ifndef RLX_API_COMPANIONS_H
#define RLX_API_COMPANIONS_H

#include <filesystem>

namespace rlx {

// These throw if the file is not where this code's own package puts it.

/// ONNX Runtime's plugin.
std::filesystem::path providerLibrary();
/// What `rlx exec` preloads.
std::filesystem::path preloadLibrary();

} // namespace rlx

#endif // RLX_API_COMPANIONS_H
