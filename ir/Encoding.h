// How the values of each element type are stored.

#ifndef RLX_IR_ENCODING_H
#define RLX_IR_ENCODING_H

#include "rlx/Scalar.h"

namespace llvm {
struct fltSemantics;
} // namespace llvm

namespace rlx {

/// The format of a float type.
const llvm::fltSemantics &semanticsOf(DType type);

/// The bits of the element that `value.to(type)` describes.
uint64_t encode(Scalar value, DType type);

/// The value of the element in the low `bitWidth(type)` bits.
Scalar decode(uint64_t bits, DType type);

} // namespace rlx

#endif // RLX_IR_ENCODING_H
