#include "codegen/emitter/Conversions.h"
#include "dialect/Types.h"
#include "ir/Encoding.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace rlx {

namespace arith = mlir::arith;

namespace {

template <typename OpT>
Val castTo(Val x, mlir::Type elementType) {
  Emitter &e = *x.emitter;
  return e.make<OpT>(e.shapedLike(x, elementType), x.value);
}

/// A GPU's driver drops two conversions that undo each other, and so the
/// rounding between them.
Val extend(Val x, mlir::Type wider) {
  bool isRounded = x.value.getDefiningOp<arith::TruncFOp>() != nullptr;
  return castTo<arith::ExtFOp>(isRounded ? x.emitter->disguise(x) : x, wider);
}

Val resize(Val x, unsigned bits, bool isSigned) {
  unsigned from = x.elementType().getIntOrFloatBitWidth();
  mlir::Type type = x.emitter->builder.getIntegerType(bits);
  if (bits == from)
    return x;
  if (bits < from)
    return castTo<arith::TruncIOp>(x, type);
  return isSigned ? castTo<arith::ExtSIOp>(x, type)
                  : castTo<arith::ExtUIOp>(x, type);
}

/// Inline, since the helpers that LLVM would call are missing from libgcc.
Val toBFloat16(Val x) {
  Val bits = bitcast(x, x.emitter->builder.getI32Type());
  Val rounded = bits + ((bits >> 16) & 1) + 0x7fff;
  return resize(choose(equal(x, x), rounded, bits | 0x400000) >> 16, 16, false);
}

/// f64 to f32, with the last bit set if that is inexact. Rounding the result to
/// a narrower float is then the same as rounding the original.
Val roundToOdd(Val x) {
  mlir::OpBuilder &builder = x.emitter->builder;
  Val nearest = castTo<arith::TruncFOp>(x, builder.getF32Type());
  Val back = extend(nearest, builder.getF64Type());
  Val bits = bitcast(nearest, builder.getI32Type());
  Val towardZero = choose(choose(x < 0, back < x, x < back), bits - 1, bits);
  return bitcast(choose(equal(back, x), bits, towardZero | 1),
                 builder.getF32Type());
}

bool isSmallFloat(DType dtype) {
  return isFloat(dtype) && bitWidth(dtype) <= 8;
}

/// A float of 8 bits or fewer, with a sign, a mantissa and denormals. Its codes
/// without the sign rise with its values.
class SmallFloat {
public:
  explicit SmallFloat(DType dtype) : dtype(dtype) {}

  Val encode(Val x) const {
    mlir::Type i32 = x.emitter->builder.getI32Type();
    Val bits = bitcast(x, i32) & INT32_MAX;
    Val size = bitcast(bits, x.elementType());
    Val rounded = bits + ((bits >> dropped) & 1) + ((1 << (dropped - 1)) - 1);
    // The last bit of a sum with this number is worth one denormal.
    Val rounder = x.like(std::ldexp(1, leastExponent + dropped));
    Val code = choose(size < std::ldexp(1, leastExponent),
                      bitcast(size + rounder, i32) - bitcast(rounder, i32),
                      (rounded >> dropped) - rebias);
    code = choose(largest < code, code.like(codeOf(INFINITY)), code);
    Val negative = bitcast(x, i32) < 0;
    if (!hasNegativeZero)
      negative = negative & (0 < code);
    code = choose(negative, code | sign, code);
    return resize(choose(equal(x, x), code, code.like(codeOf(NAN))), 8, false);
  }

  Val decode(Val stored) const {
    mlir::Type f32 = stored.emitter->builder.getF32Type();
    Val bits = resize(stored, 32, false), code = bits & (sign - 1);
    Val size = choose(code < (1 << mantissa),
                      castTo<arith::SIToFPOp>(code, f32) *
                          std::ldexp(1, leastExponent - mantissa),
                      bitcast((code + rebias) << dropped, f32));
    for (uint64_t special = largest + 1; special < sign; ++special)
      size = choose(equal(code, code.like(special)),
                    size.like(rlx::decode(special, dtype)), size);
    if (!hasNegativeZero)
      size = choose(equal(bits, bits.like(sign)), size.like(NAN), size);
    return choose(equal(bits, code), size, size * -1);
  }

private:
  uint64_t codeOf(double value) const { return rlx::encode(value, dtype); }

  DType dtype;
  const llvm::fltSemantics &format = semanticsOf(dtype);
  int mantissa = int(llvm::APFloat::semanticsPrecision(format)) - 1;
  int leastExponent = llvm::APFloat::semanticsMinExponent(format);
  /// From f32: the bits that go, and what its exponent's bias adds to a code.
  int dropped = 23 - mantissa, rebias = (126 + leastExponent) << mantissa;
  uint64_t sign = uint64_t{1} << (bitWidth(dtype) - 1);
  uint64_t largest =
      codeOf(llvm::APFloat::getLargest(format).convertToDouble());
  bool hasNegativeZero = codeOf(-0.0) != 0;
};

/// f8e8m0 is the exponent of an f32. Its least value is an f32 denormal.
Val toExponent(Val x) {
  Val bits = bitcast(x, x.emitter->builder.getI32Type());
  Val code = choose(x < 0x1.8p-127, bits.like(0), (bits + 0x400000) >> 23);
  return resize(choose(0 <= x, code, code.like(255)), 8, false);
}

Val fromExponent(Val stored) {
  Val code = resize(stored, 32, false);
  Val x = bitcast(code << 23, stored.emitter->builder.getF32Type());
  return choose(code < 1, x.like(0x1p-127), choose(code < 255, x, x.like(NAN)));
}

/// NaN becomes `low`.
Val clamp(Val x, int64_t low, int64_t high) {
  x = choose(low < x, x, x.like(low));
  return choose(x < high, x, x.like(high));
}

/// To 32 or 64 bits. Where Vulkan leaves the result open, it is not used.
Val saturateByHand(Val x, unsigned bits, bool isSigned) {
  mlir::Type type = x.emitter->builder.getIntegerType(bits);
  Val cut = isSigned ? castTo<arith::FPToSIOp>(x, type)
                     : castTo<arith::FPToUIOp>(x, type);
  double end = std::ldexp(1, int(bits - isSigned));
  cut = choose(end <= x, cut.like(isSigned ? llvm::maxIntN(bits) : -1), cut);
  cut = choose(x <= (isSigned ? -end : 0),
               cut.like(isSigned ? llvm::minIntN(bits) : 0), cut);
  return choose(equal(x, x), cut, cut.like(0));
}

Val saturateToInteger(Val x, DType to) {
  Emitter &e = *x.emitter;
  bool isSigned = kindOf(to) == ScalarKind::Int;
  // LLVM takes the lanes of the intrinsic one by one.
  if (unsigned bits = bitWidth(to); bits <= 16) {
    int64_t low = isSigned ? llvm::minIntN(bits) : 0;
    int64_t high = low + (int64_t{1} << bits) - 1;
    x = clamp(isSigned ? choose(equal(x, x), x, x.like(0)) : x, low, high);
    return resize(castTo<arith::FPToSIOp>(x, e.builder.getI32Type()),
                  bitWidth(widened(to)), isSigned);
  }
  if (e.isShader())
    return saturateByHand(x, bitWidth(to), isSigned);
  mlir::Type type = e.shapedLike(x, e.builder.getIntegerType(bitWidth(to)));
  Val result = e.make<mlir::LLVM::CallIntrinsicOp>(
      type,
      e.builder.getStringAttr(isSigned ? "llvm.fptosi.sat" : "llvm.fptoui.sat"),
      mlir::ValueRange(x.value));
  return resize(result, bitWidth(widened(to)), isSigned);
}

} // namespace

DType widened(DType dtype) {
  if (isFloat(dtype))
    return dtype == DType::F64 ? dtype : DType::F32;
  if (isInteger(dtype) && bitWidth(dtype) < 8)
    return kindOf(dtype) == ScalarKind::Int ? DType::I8 : DType::U8;
  return dtype;
}

mlir::Type registerType(Emitter &e, DType dtype) {
  if (isFloat(dtype))
    return toMlir(e.builder.getContext(), widened(dtype));
  return e.builder.getIntegerType(bitWidth(widened(dtype)));
}

mlir::Type storageType(Emitter &e, DType dtype) {
  if (isFloat(dtype) && dtype != DType::BF16 && !isSmallFloat(dtype))
    return toMlir(e.builder.getContext(), dtype);
  return e.builder.getIntegerType(8 * byteSize(dtype));
}

Val literal(Emitter &e, Scalar value, DType dtype) {
  return e.constant(registerType(e, dtype), value.to(dtype));
}

Val fromStorage(Val stored, DType dtype) {
  mlir::Type type = registerType(*stored.emitter, dtype);
  if (dtype == DType::Bool)
    return belowUnsigned(stored.like(0), stored);
  if (dtype == DType::F16)
    return extend(stored, type);
  if (dtype == DType::BF16)
    return bitcast(resize(stored, 32, false) << 16, type);
  if (dtype == DType::F8E8M0)
    return fromExponent(stored);
  if (isSmallFloat(dtype))
    return SmallFloat(dtype).decode(stored);
  if (kindOf(dtype) == ScalarKind::Int && bitWidth(dtype) < 8)
    return stored << (8 - bitWidth(dtype)) >> (8 - bitWidth(dtype));
  return stored;
}

Val toStorage(Val value, DType dtype) {
  mlir::Type type = storageType(*value.emitter, dtype);
  if (dtype == DType::Bool)
    return resize(value, 8, false);
  if (dtype == DType::F16)
    return castTo<arith::TruncFOp>(value, type);
  if (dtype == DType::BF16)
    return toBFloat16(value);
  if (dtype == DType::F8E8M0)
    return toExponent(value);
  if (isSmallFloat(dtype))
    return SmallFloat(dtype).encode(value);
  if (bitWidth(dtype) < 8)
    return value & ((1 << bitWidth(dtype)) - 1);
  return value;
}

Val narrow(Val value, DType dtype) {
  return widened(dtype) == dtype ? value
                                 : fromStorage(toStorage(value, dtype), dtype);
}

Val convert(Val value, DType from, DType to) {
  if (from == to)
    return value;
  if (to == DType::Bool)
    return equal(value, value.like(0)) ^ true;
  bool isSigned = kindOf(from) == ScalarKind::Int;
  if (!isFloat(to))
    return isFloat(from)
               ? saturateToInteger(value, to)
               : narrow(resize(value, bitWidth(widened(to)), isSigned), to);

  Emitter &e = *value.emitter;
  bool belowF32 = bitWidth(to) < 32;
  if (!isFloat(from)) {
    from = belowF32 && bitWidth(from) > 16 ? DType::F64 : widened(to);
    value = isSigned ? castTo<arith::SIToFPOp>(value, registerType(e, from))
                     : castTo<arith::UIToFPOp>(value, registerType(e, from));
  }
  if (from == DType::F64 && to != DType::F64)
    value = belowF32 ? roundToOdd(value)
                     : castTo<arith::TruncFOp>(value, registerType(e, to));
  else if (from != DType::F64 && to == DType::F64)
    value = extend(value, registerType(e, to));
  return narrow(value, to);
}

Val roundToEven(Val x) {
  Emitter &e = *x.emitter;
  if (!e.isShader())
    return unary<mlir::math::RoundEvenOp>(x);
  // lavapipe's own is wrong in f64, and with subgroups of 16.
  auto floor = unary<mlir::math::FloorOp>;
  Val below = floor(x), rest = x - below;
  Val isOdd = floor(below * 0.5) < below * 0.5;
  Val goesUp = (0.5 < rest) | (equal(rest, x.like(0.5)) & isOdd);
  return e.combine<mlir::math::CopySignOp>(choose(goesUp, below + 1, below), x);
}

Val clampToByte(Val x) { return clamp(x, 0, 255); }

Val roundToByte(Val x) {
  Emitter &e = *x.emitter;
  if (e.isShader())
    return saturateToInteger(roundToEven(x), DType::U8);
  // x86 makes NaN and what is far too low the least integer, and AArch64 makes
  // NaN zero. Clamping the integers is part of packing them.
  Val rounded = e.make<mlir::LLVM::CallIntrinsicOp>(
      e.shapedLike(x, e.builder.getI32Type()),
      e.builder.getStringAttr("llvm.lrint"),
      mlir::ValueRange(choose(255 < x, x.like(255), x).value));
  rounded = e.combine<arith::MaxSIOp>(rounded, rounded.like(0));
  return resize(e.combine<arith::MinSIOp>(rounded, rounded.like(255)), 8,
                false);
}

Val reinterpret(Val value, DType from, DType to) {
  return fromStorage(
      bitcast(toStorage(value, from), storageType(*value.emitter, to)), to);
}

} // namespace rlx
