#ifndef RLX_TENSORFILE_H
#define RLX_TENSORFILE_H

#include "rlx/Tensor.h"

#include <filesystem>

namespace rlx {

/// Reads a NumPy array or an ONNX TensorProto, whichever the file holds.
RLX_EXPORT Tensor loadTensor(const std::filesystem::path &path);

/// Writes the form that the extension names, .npy or .pb; only the latter
/// stores `name`. The file is replaced whole or not at all.
RLX_EXPORT void saveTensor(const Tensor &tensor,
                           const std::filesystem::path &path,
                           const std::string &name = "");

} // namespace rlx

#endif // RLX_TENSORFILE_H
