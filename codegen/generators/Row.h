#ifndef RLX_CODEGEN_GENERATORS_ROW_H
#define RLX_CODEGEN_GENERATORS_ROW_H

#include "codegen/emitter/Memory.h"
#include "rlx/OpKinds.h"

namespace rlx {

/// Floats in scratch memory, with room up to a whole number of vectors, for
/// work that takes several passes over them.
struct Row {
  Buffer buffer;
  Dim length;

  using Source = llvm::function_ref<Val(const Lanes &)>;

  Val read(const Lanes &lanes) const;
  /// Returns `value`.
  Val write(const Lanes &lanes, Val value) const;
  /// The sum or the maximum of what `source` gives along the row. The maximum
  /// may skip NaN.
  Val fold(ReduceKind kind, Source source) const;
};

using RowsSource = llvm::function_ref<Val(size_t row, const Lanes &)>;

/// Fills each row with exp(x - max) for its `source` x, and returns their sums.
/// The rows, which have one length, go side by side to hide their latencies.
Vals exponentiate(llvm::ArrayRef<Row> rows, RowsSource source,
                  Vals *maxima = nullptr);

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_ROW_H
