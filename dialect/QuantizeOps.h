#ifndef RLX_DIALECT_QUANTIZEOPS_H
#define RLX_DIALECT_QUANTIZEOPS_H

#include "dialect/Ops.h"

namespace rlx {

/// Whether rlx.quantize can give `dtype`, and rlx.dequantize take it.
inline bool isQuantizable(DType dtype) {
  return isInteger(dtype) && bitWidth(dtype) <= 16;
}

/// On a module, as a flag: the arithmetic around its quantize and dequantize
/// ops may be regrouped, though a requantized integer may then be a step off.
constexpr llvm::StringLiteral relaxedAttrName = "rlx.relaxed";

} // namespace rlx

#endif // RLX_DIALECT_QUANTIZEOPS_H
