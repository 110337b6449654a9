#ifndef RLX_FRONTEND_ONNX_CASTS_H
#define RLX_FRONTEND_ONNX_CASTS_H

#include "rlx/Graph.h"

namespace rlx::importer {

/// ONNX's cast. With `saturates`, a value that is too large for an 8-bit float
/// becomes the largest one.
Value convert(Value x, DType dtype, bool saturates);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_CASTS_H
