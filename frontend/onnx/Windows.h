// The attributes that say how a window slides.

#ifndef RLX_FRONTEND_ONNX_WINDOWS_H
#define RLX_FRONTEND_ONNX_WINDOWS_H

#include "frontend/onnx/Node.h"

namespace rlx::importer {

/// The value of `auto_pad`.
std::string readAutoPad(Node &node);
/// The window over `rank` axes, with only the padding that `pads` gives.
Window readExplicitWindow(Node &node, const Ints &kernel, int64_t rank);
/// The window over the spatial axes of `x`, with automatic padding resolved.
Window readWindow(Node &node, Value x, const Ints &kernel);
/// The value of `kernel_shape`, or else the kernel of the weights.
Ints readKernel(Node &node, Value weights);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_WINDOWS_H
