// Puts positions in the order of their values, through the runtime's sort.

#ifndef RLX_CODEGEN_GENERATORS_RANKING_H
#define RLX_CODEGEN_GENERATORS_RANKING_H

#include "codegen/emitter/Memory.h"

namespace rlx {

/// An i32 or an i64 that is lower for a number that comes earlier. NaN is the
/// highest number, and the two zeros are equal.
Val sortKey(Val x, DType dtype, bool descending);

/// A list of keys with their positions.
class Ranking {
public:
  static Dim bytesFor(const Dim &capacity);
  Ranking(Val memory, const Dim &capacity);

  void set(const Dim &entry, Val key, const Dim &position) const;
  /// As an i64.
  Val key(const Dim &entry) const { return words.load(2 * entry); }
  Val position(const Dim &entry) const { return words.load(2 * entry + 1); }

  /// Appends those of `keys` where `mask` holds. `count[0]` is the list's
  /// length, as an i64.
  void append(Val keys, Val mask, const Lanes &lanes, Vals &count) const;
  /// Puts the best `wanted` of the entries from `begin` up to `end` in order.
  void sort(const Dim &begin, const Dim &end, const Dim &wanted) const;

private:
  Emitter &e;
  Buffer words;
  Dim capacity;
};

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_RANKING_H
