// Either attention op, in the terms of its kernel's formula.

#ifndef RLX_CODEGEN_GENERATORS_ATTENTION_H
#define RLX_CODEGEN_GENERATORS_ATTENTION_H

#include "codegen/emitter/Kernel.h"
#include "codegen/generators/Row.h"

namespace rlx {

class AttentionTerms {
public:
  AttentionTerms(Kernel &kernel, AttentionOp op);
  AttentionTerms(Kernel &kernel, SpanAttentionOp op);

  /// The keys that any of `queries` sees. It starts at a multiple of `step`.
  Span visibleKeys(Site &site, llvm::ArrayRef<Bindings> queries,
                   int64_t step) const;
  /// Turns rows of raw scores, which start at the key `first`, into weights,
  /// but for the factors that it returns.
  Vals weigh(Site &site, llvm::ArrayRef<Bindings> queries,
             llvm::ArrayRef<Row> scores, const Dim &first) const;

  Kernel &kernel;
  Formula &formula;
  /// The type of the queries.
  DType dtype;
  /// Each point of `heads` has its own keys and values. `sharer` runs over the
  /// heads of queries that read those.
  Nest heads;
  Dim sharer;
  int64_t sharers = 1;
  Dim row, column, step, feature;
  Dim rows, keys, depth, features;
  const Element *query, *key, *value, *store;

private:
  AttentionTerms(Kernel &kernel, mlir::Operation *op, mlir::Value biases,
                 Scalar scale, bool zeroNan);
  const Element *trace(mlir::Value operand, const Dim &outer, const Dim &inner);
  void findSharers();
  /// Where a query's span starts and ends, within the keys.
  std::pair<Val, Val> spanOf(Site &site, const Bindings &at) const;

  /// These may be null.
  const Element *bias, *spanStart = nullptr, *spanEnd = nullptr,
                       *sink = nullptr;
  Scalar scale;
  double cap = 0;
  bool zeroNan;
};

// Each adds a stage whose tasks run only if `enabled` is 1.
void addQueryTileStage(AttentionTerms &terms, const Dim &enabled);
void addOneQueryStage(AttentionTerms &terms, const Dim &enabled);

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_ATTENTION_H
