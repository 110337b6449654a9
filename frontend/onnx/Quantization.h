// What the handlers of quantized ops share.

#ifndef RLX_FRONTEND_ONNX_QUANTIZATION_H
#define RLX_FRONTEND_ONNX_QUANTIZATION_H

#include "builder/Quantize.h"
#include "frontend/onnx/Handlers.h"

namespace rlx::importer {

/// Lines a scale or a zero point up with `x`. It has one entry, or one for each
/// position on `axis`.
Value spread(Value parameter, Value x, int64_t axis);

/// `x` less its zero point, which may be null or vary along `axis`.
Value centered(Value x, Value zero, int64_t axis, DType dtype = DType::I32);

struct Quantized {
  Value steps, scale, zero;
};

/// As u8, over the range that `x` has in this run.
Quantized quantizeDynamically(Value x);

/// The product of two quantized tensors as floats, plus the optional `bias`.
/// The sums are in integers.
Value realProduct(const Quantized &a, const Quantized &b, Value bias = {});

/// Throws if there is no such type.
DType unsignedOfBits(int64_t bits);
/// The matrix that `input`, which is or comes from the node's input `index`,
/// packs into bytes, the first element in the low bits. Each row starts a new
/// byte.
Value unpack(Node &node, Value input, size_t index, DType dtype, int64_t rows,
             int64_t columns);
/// Rounds each block of the last axis to 127ths of its largest magnitude.
Value roundToBytes(Value x, int64_t block);

} // namespace rlx::importer

#endif // RLX_FRONTEND_ONNX_QUANTIZATION_H
