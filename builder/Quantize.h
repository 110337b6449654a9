// Linear quantization. The parameters broadcast against `x`, and either may be
// null. Types that the dialect's two ops do not take get the same formula.

#ifndef RLX_BUILDER_QUANTIZE_H
#define RLX_BUILDER_QUANTIZE_H

#include "rlx/Graph.h"

namespace rlx {

/// `round(x / scale) + zero`, saturated to the integers of `dtype`.
Value quantize(Value x, Value scale, Value zero, DType dtype);

/// `(x - zero) * scale`, computed in `dtype`.
Value dequantize(Value x, Value scale, Value zero, DType dtype = DType::F32);

} // namespace rlx

#endif // RLX_BUILDER_QUANTIZE_H
