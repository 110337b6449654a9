// Sums of products within each 32-bit lane. Each has an expansion for a CPU
// without its instruction, which gives the same integers.

#ifndef RLX_CODEGEN_EMITTER_DOTS_H
#define RLX_CODEGEN_EMITTER_DOTS_H

#include "codegen/emitter/Emitter.h"
#include "target/Target.h"

namespace rlx {

/// Adds to `sum` the products of the unsigned bytes in each word of `left` and
/// the signed ones in the same word of `right`. `isShort` promises that those
/// of each half of a lane sum within 16 bits, over all of the words.
Val dotBytes(const Target &target, Val sum, llvm::ArrayRef<Val> left,
             llvm::ArrayRef<Val> right, bool isShort);

/// Adds to `sum` the products of the two bf16 in each lane of two words.
Val dotBf16(const Target &target, Val sum, Val left, Val right);

/// Signed field number `index` of the `bits`-wide ones in each word.
Val signedField(Val words, int64_t index, int64_t bits);

/// As dotBytes, for four signed bytes on both sides, and for two i16.
Val dotSignedBytes(const Target &target, Val sum, Val left, Val right);
Val dotHalves(const Target &target, Val sum, Val left, Val right);

/// The two signed bytes of each i16, as the two halves of an i32.
Val widenBytePairs(Val pairs);

/// The same bits, in lanes of another width.
Val asIntegers(Val x, unsigned bits);

/// Adds the products of unsigned with signed bytes to `shorts`, which has two
/// 16-bit sums in each lane. It needs an exact target with a word dot product.
Val dotBytesInShorts(const Target &target, Val shorts, Val left, Val right);
/// Adds up the two in each lane.
Val widenShorts(const Target &target, Val shorts);

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_DOTS_H
