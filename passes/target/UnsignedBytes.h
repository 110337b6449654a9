// A dot product takes its left bytes unsigned, so activations are kept that way
// between products. Where two flips of the sign meet, rlx-simplify drops both.

#ifndef RLX_PASSES_TARGET_UNSIGNEDBYTES_H
#define RLX_PASSES_TARGET_UNSIGNEDBYTES_H

#include "builder/Before.h"
#include "passes/Quantized.h"

namespace rlx {

/// Unsigned bytes as signed ones that are 128 less, and the other way around.
Value flipSign(Value bytes);

/// `bytes` as u8, and what that adds to those of `dtype`.
Value toUnsigned(Value bytes);
inline int unsignedShift(DType dtype) { return dtype == DType::I8 ? 128 : 0; }

/// The integers of quantized activations as u8, after their views and pools.
Value unsignedBytes(Before &b, QuantizedActivations activations);
/// The zero point of those, if it is a constant.
std::optional<double> unsignedZero(QuantizedActivations activations);

} // namespace rlx

#endif // RLX_PASSES_TARGET_UNSIGNEDBYTES_H
