// Each random number is a hash of a seed and its own position, so it depends on
// neither the threads nor earlier runs.

#include "builder/compose/Compositions.h"

#include <numbers>

namespace rlx {

Value uniform(Composer &composer, const TensorType &type, uint64_t seed) {
  auto shifted = [](Value z, int bits) {
    return apply(Function::RightShift, z, bits);
  };
  auto mix = [&](Value z, int bits) {
    return apply(Function::Xor, z, shifted(z, bits));
  };
  Value z = cast(composer.arange(product(type.shape)), DType::U64) + 1;
  z = z * 0x9e3779b97f4a7c15U + seed;
  z = mix(z, 30) * 0xbf58476d1ce4e5b9U;
  z = mix(z, 27) * 0x94d049bb133111ebU;
  bool isDouble = type.dtype == DType::F64;
  int bits = isDouble ? 53 : 24;
  z = cast(shifted(mix(z, 31), 64 - bits), isDouble ? DType::F64 : DType::F32);
  return reshape(z * std::ldexp(1, -bits), type.shape);
}

// The Box-Muller transform.
Value normal(Composer &composer, const TensorType &type, uint64_t seed) {
  Value radius = sqrt(log(1 - uniform(composer, type, seed)) * -2);
  Value angle = uniform(composer, type, ~seed) * (2 * std::numbers::pi);
  return radius * apply(Function::Cos, angle);
}

} // namespace rlx
