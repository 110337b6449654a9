// Each random number is a hash of a key and its own position, so it does not
// depend on the threads.

#include "builder/compose/Compositions.h"

#include <numbers>

namespace rlx {
namespace {

Value shifted(Value z, int bits) {
  return apply(Function::RightShift, z, bits);
}

/// SplitMix64's finalizer.
Value scramble(Value z) {
  auto mix = [](Value x, int bits) {
    return apply(Function::Xor, x, shifted(x, bits));
  };
  z = mix(z, 30) * 0xbf58476d1ce4e5b9U;
  z = mix(z, 27) * 0x94d049bb133111ebU;
  return mix(z, 31);
}

} // namespace

Value randomKey(Composer &composer, uint64_t seed, bool repeats) {
  Value nonce = composer.nonce(), key = scramble(at(nonce, 0, 0)) + seed;
  return repeats ? key : key + scramble(at(nonce, 0, 1) + 1);
}

Value branchKey(Value key, Value number) {
  // Scrambling the key too tells (1, 2) from (2, 1) in nested loops.
  return key + scramble(cast(number, DType::U64) *
                        apply(Function::Or, scramble(key), 1));
}

Value uniform(Composer &composer, const TensorType &type, Value key) {
  Value z = cast(composer.arange(product(type.shape)), DType::U64) + 1;
  z = scramble(z * 0x9e3779b97f4a7c15U + key);
  bool isDouble = type.dtype == DType::F64;
  int bits = isDouble ? 53 : 24;
  z = cast(shifted(z, 64 - bits), isDouble ? DType::F64 : DType::F32);
  return reshape(z * std::ldexp(1, -bits), type.shape);
}

// The Box-Muller transform.
Value normal(Composer &composer, const TensorType &type, Value key) {
  Value radius = sqrt(log(1 - uniform(composer, type, key)) * -2);
  Value angle = uniform(composer, type, apply(Function::Not, key)) *
                (2 * std::numbers::pi);
  return radius * apply(Function::Cos, angle);
}

} // namespace rlx
