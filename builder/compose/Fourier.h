// The discrete Fourier transform, in O(n log n) for any constant length.

#ifndef RLX_BUILDER_COMPOSE_FOURIER_H
#define RLX_BUILDER_COMPOSE_FOURIER_H

#include "builder/Composer.h"

namespace rlx {

/// Transforms [signals, samples, parts], where the parts are a real one and
/// perhaps an imaginary one. Each signal is filled up with zeros to `length`.
/// Gives the first `outputs` as [signals, outputs, 2], of f32 or f64. The
/// inverse is not divided by the length.
Value fourier(Composer &composer, Value x, const Dim &length,
              const Dim &outputs, bool inverse);

} // namespace rlx

#endif // RLX_BUILDER_COMPOSE_FOURIER_H
