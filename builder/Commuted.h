#ifndef RLX_BUILDER_COMMUTED_H
#define RLX_BUILDER_COMMUTED_H

#include "rlx/OpKinds.h"
#include "rlx/Scalar.h"

#include <optional>

namespace rlx {

/// The function that gives `function(literal, x)` as `f(x, literal)`.
std::optional<Function> commuted(Function function, Scalar literal);

} // namespace rlx

#endif // RLX_BUILDER_COMMUTED_H
