// What the files of Burn's module operations share.

#ifndef RLX_FRONTEND_BURN_LAYERS_H
#define RLX_FRONTEND_BURN_LAYERS_H

#include "frontend/burn/Operation.h"

namespace rlx::importer::burn {

Value ofRank(Operation &op, const char *field, int64_t rank);
/// The vector in a field, ready to broadcast along one axis of `x`.
Value vectorAlong(Operation &op, const char *field, Value x, int64_t axis);
/// `y` plus the vector in a field, unless the field is null.
Value biased(Operation &op, Value y, int64_t axis, const char *field = "bias");

Ints perAxis(const JsonView &json, int64_t rank);
Ints outputSize(Operation &op, int64_t rank);
Window windowIn(const JsonView &options, const Ints &kernel);

// Parts of moduleHandlers.
Handlers convHandlers();
Handlers poolHandlers();
Handlers fourierHandlers();
Value ctcLoss(Operation &op);

} // namespace rlx::importer::burn

#endif // RLX_FRONTEND_BURN_LAYERS_H
