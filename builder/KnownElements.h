#ifndef RLX_BUILDER_KNOWNELEMENTS_H
#define RLX_BUILDER_KNOWNELEMENTS_H

#include "rlx/Graph.h"

namespace rlx {

/// Of a list of sizes or axes. Throws if it is unknown, or above the limit.
int64_t listLength(Value list);

/// Each element of a short i64 vector, where it is known before the run. Models
/// join their shapes from parts, of which few depend on data.
std::vector<std::optional<Dim>> knownElements(Value list);

/// The elements of a constant of any size, or of what folds to one; or else
/// null.
Tensor fixedElements(Value value);

} // namespace rlx

#endif // RLX_BUILDER_KNOWNELEMENTS_H
