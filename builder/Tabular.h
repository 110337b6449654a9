// Builder functions for the ops of tables and of text.

#ifndef RLX_BUILDER_TABULAR_H
#define RLX_BUILDER_TABULAR_H

#include "rlx/Graph.h"

namespace rlx {

/// What rlx.trees does.
Value foldTrees(Value rows, const Tensor &trees, const Tensor &nodes,
                const Tensor &leaves, ReduceKind kind);
/// What rlx.text does.
Value textRoutine(const std::string &routine, Value strings, Value bytes,
                  Value argument, int64_t setting, const Dim &size);

} // namespace rlx

#endif // RLX_BUILDER_TABULAR_H
