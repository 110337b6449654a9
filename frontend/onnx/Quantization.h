// The formulas of linear quantization. Passes find integer kernels by these
// spellings, so every quantized op builds on them.

#ifndef RLX_FRONTEND_ONNX_QUANTIZATION_H
#define RLX_FRONTEND_ONNX_QUANTIZATION_H

#include "frontend/onnx/Handlers.h"

namespace rlx::importer {

/// Lines a scale or a zero point up with `x`. It has one entry, or one for each
/// position on `axis`.
Value spread(Value parameter, Value x, int64_t axis);

// A zero point may be null.

/// Rounds and saturates `steps`, which is in units of the scale.
Value toInteger(Value steps, Value zero, DType dtype);
/// In f32. The parameters must broadcast against `x`.
Value dequantize(Value x, Value scale, Value zero);
/// `x` in i32, less its zero point, which may vary along `axis`.
Value centered(Value x, Value zero, int64_t axis);

struct Quantized {
  Value steps, scale, zero;
};

/// As u8, over the range that `x` has in this run.
Quantized quantizeDynamically(Value x);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_QUANTIZATION_H
