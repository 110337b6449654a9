#include "codegen/emitter/Dots.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace rlx {
namespace {

/// The same bits as a vector of `elementType`.
Val regroup(Val x, mlir::Type elementType) {
  x = x.emitter->splat(x);
  int64_t bits = mlir::cast<mlir::VectorType>(x.value.getType()).getDimSize(0) *
                 x.elementType().getIntOrFloatBitWidth();
  return x.emitter->make<mlir::LLVM::BitcastOp>(
      mlir::VectorType::get(bits / elementType.getIntOrFloatBitWidth(),
                            elementType),
      x.value);
}

Val call(const std::string &name, mlir::Type type, llvm::ArrayRef<Val> given) {
  Emitter &e = *given[0].emitter;
  return e.make<mlir::LLVM::CallIntrinsicOp>(
      type, e.builder.getStringAttr("llvm." + name),
      llvm::map_to_vector(given, std::mem_fn(&Val::value)));
}

/// Multiplies integers, and adds neighbouring products into lanes of `bits`.
Val multiplyPairs(const Target &target, unsigned bits, Val a, Val b) {
  constexpr const char *names[2][3] = {
      {"x86.ssse3.pmadd.ub.sw.128", "x86.avx2.pmadd.ub.sw",
       "x86.avx512.pmaddubs.w.512"},
      {"x86.sse2.pmadd.wd", "x86.avx2.pmadd.wd", "x86.avx512.pmaddw.d.512"}};
  return call(names[bits / 32][target.vectorBytes / 32],
              mlir::VectorType::get(target.vectorBytes * 8 / bits,
                                    a.emitter->builder.getIntegerType(bits)),
              {asIntegers(a, bits / 2), asIntegers(b, bits / 2)});
}

Val dotWord(const Target &target, Val sum, Val left, Val right) {
  if (target.isExact && target.hasByteDot)
    return call(
        target.triple.starts_with("x86")
            ? "x86.avx512.vpdpbusd." + std::to_string(8 * target.vectorBytes)
            : "aarch64.neon.usdot",
        sum.value.getType(), {sum, asIntegers(left, 8), asIntegers(right, 8)});
  if (!target.isExact || !target.hasWordDot) {
    for (int64_t i = 0; i < 4; ++i)
      sum = sum + ((left >> (8 * i)) & 255) * signedField(right, i, 8);
    return sum;
  }
  // The even and the odd bytes, each widened in place.
  Emitter &e = *sum.emitter;
  auto halves = [&](int value) {
    return asIntegers(sum.like(value * 0x10001), 16);
  };
  left = asIntegers(left, 16);
  right = asIntegers(right, 16);
  Val leftOdd = e.combine<mlir::arith::ShRUIOp>(left, halves(8));
  return sum +
         multiplyPairs(target, 32, left & halves(255),
                       right << halves(8) >> halves(8)) +
         multiplyPairs(target, 32, leftOdd, right >> halves(8));
}

} // namespace

Val asIntegers(Val x, unsigned bits) {
  return regroup(x, x.emitter->builder.getIntegerType(bits));
}

Val dotBytes(const Target &target, Val sum, llvm::ArrayRef<Val> left,
             llvm::ArrayRef<Val> right, bool isShort) {
  if (!isShort || !target.isExact || !target.hasWordDot || target.hasByteDot) {
    for (auto [a, b] : llvm::zip_equal(left, right))
      sum = dotWord(target, sum, a, b);
    return sum;
  }
  Val shorts;
  for (auto [a, b] : llvm::zip_equal(left, right)) {
    Val next = multiplyPairs(target, 16, a, b);
    shorts = shorts ? shorts + next : next;
  }
  return sum + multiplyPairs(target, 32, shorts, sum.like(0x10001));
}

Val dotBytesInShorts(const Target &target, Val shorts, Val left, Val right) {
  return asIntegers(
      asIntegers(shorts, 16) + multiplyPairs(target, 16, left, right), 32);
}

Val widenShorts(const Target &target, Val shorts) {
  return multiplyPairs(target, 32, shorts, shorts.like(0x10001));
}

Val dotSignedBytes(const Target &target, Val sum, Val left, Val right) {
  if (target.isExact && target.hasSignedByteDot)
    return call("aarch64.neon.sdot", sum.value.getType(),
                {sum, asIntegers(left, 8), asIntegers(right, 8)});
  for (int64_t i = 0; i < 4; ++i)
    sum = sum + signedField(left, i, 8) * signedField(right, i, 8);
  return sum;
}

Val dotHalves(const Target &target, Val sum, Val left, Val right) {
  if (target.isExact && target.hasWordDot)
    return sum + multiplyPairs(target, 32, left, right);
  for (int64_t i = 0; i < 2; ++i)
    sum = sum + signedField(left, i, 16) * signedField(right, i, 16);
  return sum;
}

Val widenBytePairs(Val pairs) {
  Val bytes = asIntegers(pairs, 8);
  Emitter &e = *bytes.emitter;
  auto type = mlir::cast<mlir::VectorType>(bytes.value.getType());
  return asIntegers(e.make<mlir::arith::ExtSIOp>(
                        type.clone(e.builder.getI16Type()), bytes.value),
                    32);
}

Val dotBf16(const Target &target, Val sum, Val left, Val right) {
  mlir::Type bf16 = sum.emitter->builder.getBF16Type(), f32 = sum.elementType();
  if (target.isExact && target.hasBf16Dot)
    return call("x86.avx512bf16.dpbf16ps.512", sum.value.getType(),
                {sum, regroup(left, bf16), regroup(right, bf16)});
  // In the instruction's order.
  sum = multiplyAdd(bitcast(left & -65536, f32), bitcast(right & -65536, f32),
                    sum);
  return multiplyAdd(bitcast(left << 16, f32), bitcast(right << 16, f32), sum);
}

Val signedField(Val words, int64_t index, int64_t bits) {
  return words << (32 - bits * (index + 1)) >> (32 - bits);
}

} // namespace rlx
