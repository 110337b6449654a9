// Long sums of f32. One accumulator would soon dwarf its terms, and round each
// the same way. So a few terms at a time are summed in f32, and those parts in
// f64.

#ifndef RLX_CODEGEN_EMITTER_SUMS_H
#define RLX_CODEGEN_EMITTER_SUMS_H

#include "codegen/emitter/Emitter.h"

namespace rlx {

/// Some folds that go side by side, through any nest of loops.
class Folds {
public:
  /// Each starts from `identity`. With `isSum` of f32 and more than a few
  /// `steps`, they go in parts.
  Folds(Val identity, size_t count, bool isSum, const Dim &steps);

  /// The innermost loop. `body` folds one step into each of the values.
  void loop(const Dim &begin, const Dim &end,
            llvm::function_ref<void(const Dim &, Vals &)> body);
  /// The same over the vectors of a run of `count` elements.
  void sweep(const Dim &count,
             llvm::function_ref<void(const Lanes &, Vals &)> body);
  Vals results() const;

  /// What the loops around the innermost one must carry.
  Vals totals;

private:
  Emitter &e;
  Val identity;
  bool isInParts;
};

/// A sum of `count` elements, divided as in rlx.reduce.
Val meanOf(Val sum, const Dim &count, DType dtype);

} // namespace rlx

#endif // RLX_CODEGEN_EMITTER_SUMS_H
