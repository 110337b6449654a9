// How elements are held in registers, and converted. A float narrower than f32
// is held as an f32, an integer narrower than a byte as a byte, and bool as i1.

#ifndef RLX_CODEGEN_EMITTER_CONVERSIONS_H
#define RLX_CODEGEN_EMITTER_CONVERSIONS_H

#include "codegen/emitter/Emitter.h"

namespace rlx {

/// The type whose registers hold `dtype`, and in which it is summed.
DType widened(DType dtype);

mlir::Type registerType(Emitter &e, DType dtype);
mlir::Type storageType(Emitter &e, DType dtype);

Val literal(Emitter &e, Scalar value, DType dtype);

Val fromStorage(Val stored, DType dtype);
/// Rounds or wraps a value that `dtype` cannot hold.
Val toStorage(Val value, DType dtype);
/// The same, for a value that stays in its register.
Val narrow(Val value, DType dtype);

/// What rlx.cast does.
Val convert(Val value, DType from, DType to);
/// To a whole number, as a float.
Val roundToEven(Val x);
/// A float within 0 and 255, where NaN is 0.
Val clampToByte(Val x);
/// An f32 rounded and saturated to u8, as by rlx.quantize.
Val roundToByte(Val x);
/// What rlx.bitcast does.
Val reinterpret(Val value, DType from, DType to);

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_CONVERSIONS_H
