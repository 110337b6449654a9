// The filters that resizing and sampling share.

#ifndef RLX_BUILDER_COMPOSE_INTERPOLATION_H
#define RLX_BUILDER_COMPOSE_INTERPOLATION_H

#include "builder/compose/Compositions.h"

#include <numbers>

namespace rlx {

inline Value floor(Value x) { return apply(Function::Floor, x); }
inline Value ceil(Value x) { return apply(Function::Ceil, x); }

/// The weight of an element at `distance` from the point that is sampled.
inline Value linearWeight(Value distance) { return relu(1 - abs(distance)); }

/// The same for Keys's cubic filter, with its parameter `a`.
inline Value cubicWeight(Value distance, double a) {
  Value d = abs(distance);
  return where(d <= 1, (d - 1) * ((d * (a + 2) - 1) * d - 1),
               where(d < 2, (d - 1) * (d - 2) * (d - 2) * a, 0));
}

/// The same for the Lanczos filter with three lobes.
inline Value lanczosWeight(Value distance) {
  Value angle = distance * std::numbers::pi;
  Value lobes = apply(Function::Sin, angle) * apply(Function::Sin, angle / 3);
  return where(equal(distance, 0), 1,
               where(abs(distance) < 3, 3 * lobes / (angle * angle), 0));
}

} // namespace rlx

#endif // RLX_BUILDER_COMPOSE_INTERPOLATION_H
