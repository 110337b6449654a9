// Builder functions for the ops that walk along one axis, and for bitcast.

#ifndef RLX_BUILDER_SERIAL_H
#define RLX_BUILDER_SERIAL_H

#include "rlx/Graph.h"

namespace rlx {

/// Each element folded with all those before it on `axis`.
Value cumulative(Value x, ReduceKind kind, int64_t axis);
/// The i64 positions that sort `axis`. Ties keep their order; NaN is highest.
/// With `count`, only the first so many.
Value argSort(Value x, int64_t axis, bool descending = false,
              const std::optional<Dim> &count = {});
/// What rlx.suppress does.
Value suppress(Value scores, Value boxes, Value overlap, const Dim &count);
/// `x` with `values` put, or folded in by `update`, where `gather` would read
/// them. Values whose index is out of range are dropped.
Value scatter(Value x, int64_t axis, Value indices, Value values,
              std::optional<ReduceKind> update = {});
/// The same bits, as a type of the same width.
Value bitcast(Value x, DType dtype);

} // namespace rlx

#endif // RLX_BUILDER_SERIAL_H
