// Cooley and Tukey's method with large radices, so that each stage is a matrix
// product, and Bluestein's where the length has a large prime factor. Between
// stages, numbers lie as [signals, parts, ...].

#include "builder/compose/Fourier.h"
#include "builder/compose/Sizes.h"

#include <numbers>

namespace rlx {
namespace {

using enum DType;

/// Up to this length, one matrix in f64 is fast enough. That keeps the small
/// terms of a spectrum, which are what remains of large ones that cancel.
constexpr int64_t longestDirect = 64;
/// A radix this large costs about what another pass over the signals does.
constexpr double usualRadix = 48;
/// From here on, a prime radix costs more than Bluestein's longer transforms.
constexpr int64_t largestRadix = 256;

Value partsAxis(Composer &composer, int64_t trailing) {
  return countUp(composer, 2, trailing);
}

/// The cosine of `steps` / `period` of a turn, less `quarters` of one. With a
/// quarter, that is the sine.
Value wave(Composer &composer, Value steps, const Dim &period, Value quarters,
           DType dtype) {
  Value size = valueOf(composer, max(period, 1));
  Value angle = apply(Function::Rem, steps * 4 - quarters * size, size * 4);
  Value cosine =
      apply(Function::Cos,
            cast(angle, F64) * (std::numbers::pi / 2) / cast(size, F64));
  Value isZero = equal(apply(Function::Rem, angle, size * 2), size);
  return cast(where(isZero, 0, cosine), dtype);
}

/// The product of complex numbers with their parts on axis 1.
Value times(Composer &composer, Value a, Value b) {
  Value sign = cast(partsAxis(composer, a.rank() - 2) * 2 - 1, a.dtype());
  return a * slice(b, 1, 0, 1) +
         slice(a, 1, 1, 2, -1) * (slice(b, 1, 1, 1) * sign);
}

/// Of [signals, parts, the product of `radices`]. `sign` is the exponent's.
Value inStages(Composer &composer, Value z, const Shape &radices,
               const Dim &outputs, int64_t sign) {
  Dim signals = z.dim(0), done = 1;
  for (size_t stage = 0; stage < radices.size(); ++stage) {
    bool isLast = stage + 1 == radices.size();
    const Dim &radix = radices[stage];
    Dim parts = z.dim(1);
    Dim rest = product(Shape(radices.begin() + stage + 1, radices.end()));
    Dim rows = isLast && outputs.isConstant() && done.isConstant()
                   ? ceilDiv(outputs, done)
                   : radix;
    Value k = countUp(composer, rows, 2) * sign;
    Value matrix =
        wave(composer, k * countUp(composer, radix), radix,
             partsAxis(composer, 3) - countUp(composer, parts, 1), z.dtype());
    z = matmul(reshape(matrix, {2 * rows, parts * radix}),
               reshape(z, {signals, parts * radix, rest * done}));
    z = reshape(z, {signals, 2, rows, rest, done});
    if (!isLast) {
      Value twiddles = wave(composer, k * countUp(composer, rest, 1),
                            radix * rest, partsAxis(composer, 3), z.dtype());
      z = moveAxis(times(composer, z, alignAt(twiddles, 1, 5)), 2, 3);
    }
    done = done * rows;
  }
  return slice(reshape(z, {signals, 2, done}), 2, 0, outputs);
}

/// The transform as a convolution with a chirp, for which any length from twice
/// the signals' on will do. That length is the product of `radices`.
Value byChirps(Composer &composer, Value z, const Shape &radices,
               const Dim &outputs, int64_t sign) {
  Dim signals = z.dim(0), length = z.dim(2), padded = product(radices);
  auto chirp = [&](Value position, int64_t direction) {
    return alignAt(wave(composer, position * position * direction, 2 * length,
                        partsAxis(composer, 1), z.dtype()),
                   1, 3);
  };
  z = reshape(pad(z, {0, 0, 0}, {0, 2 - z.dim(1), 0}), {signals, 2, length});
  z = times(composer, z, chirp(countUp(composer, length), sign));
  z = pad(z, {0, 0, 0}, {0, 0, padded - length});
  Value position = countUp(composer, padded);
  Value filter = chirp(
      apply(Function::Minimum, position, composer.operand(padded) - position),
      -sign);
  Value spectra = inStages(composer, cat({z, filter}, 0), radices, padded, -1);
  z = times(composer, slice(spectra, 0, 0, signals),
            slice(spectra, 0, signals, 1) /
                composer.operand(padded, z.dtype()));
  return times(composer, inStages(composer, z, radices, outputs, 1),
               chirp(countUp(composer, outputs), sign));
}

/// Factors of about one size, or none if a prime is too large for a radix.
Shape radicesOf(int64_t length) {
  auto stages = size_t(std::ceil(std::log(length) / std::log(usualRadix)));
  std::vector<int64_t> primes, radices(stages, 1);
  for (int64_t prime = 2; prime <= largestRadix; ++prime)
    for (; length % prime == 0; length /= prime)
      primes.push_back(prime);
  if (length != 1)
    return {};
  for (int64_t prime : llvm::reverse(primes))
    *llvm::min_element(radices) *= prime;
  llvm::erase(radices, 1);
  return {radices.begin(), radices.end()};
}

Value ofConstantLength(Composer &composer, Value z, const Dim &outputs,
                       int64_t sign) {
  int64_t length = z.dim(2).value();
  if (Shape radices = radicesOf(length); !radices.empty())
    return inStages(composer, z, radices, outputs, sign);
  // Only its highest bits are set, so that it has only small factors.
  auto padded =
      int64_t(llvm::alignTo(2 * length, llvm::bit_floor(uint64_t(length)) / 4));
  return byChirps(composer, z, radicesOf(padded), outputs, sign);
}

/// The run finds three radices. Their count cannot grow with the length, so the
/// work grows with its cube root too.
Value ofAnyLength(Composer &composer, Value z, const Dim &outputs,
                  int64_t sign) {
  auto root = [&](const Dim &number, double degree) {
    return sizeFrom(apply(Function::Pow, valueOf(composer, number, F64),
                          1 / degree)) +
           1;
  };
  auto largestDivisor = [&](const Dim &number, const Dim &most) {
    Value each = countUp(composer, most) + 1;
    Value divides =
        equal(apply(Function::Rem, valueOf(composer, number), each), 0);
    return sizeFrom(reduce(where(divides, each, 1), ReduceKind::Max, {0}));
  };
  Dim length = z.dim(2), side = root(2 * length, 3);
  Dim first = largestDivisor(length, side), rest = length / max(first, 1);
  Dim second = largestDivisor(rest, root(rest, 2));
  Dim third = sizeFrom(valueOf(composer, rest) / valueOf(composer, second));
  return ifElse(
      valueOf(composer, third) <= valueOf(composer, largestRadix + 4 * side),
      [&] {
        return Values{
            inStages(composer, z, {first, second, third}, outputs, sign)};
      },
      [&] {
        return Values{byChirps(composer, z, {side, side, side}, outputs, sign)};
      })[0];
}

/// One product, with a row for each signal.
Value directly(Composer &composer, Value x, const Dim &length,
               const Dim &outputs, int64_t sign) {
  Dim signals = x.dim(0), samples = x.dim(1), parts = x.dim(2);
  Value matrix =
      wave(composer,
           countUp(composer, samples, 3) * countUp(composer, outputs, 1) * sign,
           length, partsAxis(composer, 0) - countUp(composer, parts, 2), F64);
  Value y = matmul(mergeFrom(cast(x, F64), 1),
                   reshape(matrix, {samples * parts, outputs * 2}));
  return reshape(y, {signals, outputs, 2});
}

} // namespace

Value fourier(Composer &composer, Value x, const Dim &length,
              const Dim &outputs, bool inverse) {
  int64_t sign = inverse ? 1 : -1;
  if (length.isConstant() && length.value() <= longestDirect)
    return directly(composer, x, length, outputs, sign);
  // A length that only the run knows may be short.
  Value z = moveAxis(length.isConstant() ? asFloat(x) : cast(x, F64), 2, 1);
  Dim padded = max(length, 1);
  z = pad(z, {0, 0, 0}, {0, 0, padded - z.dim(2)});
  z = length.isConstant() ? ofConstantLength(composer, z, outputs, sign)
                          : ofAnyLength(composer, z, outputs, sign);
  // The phase of a real term must not depend on a rounding error.
  Value k = countUp(composer, outputs);
  Value isReal =
      equal(apply(Function::Rem, k * 2, composer.operand(padded)), 0);
  Value isAbsent = partsAxis(composer, 1) >= composer.operand(x.dim(2));
  return moveAxis(where(apply(Function::And, isAbsent, isReal), 0, z), 1, 2);
}

} // namespace rlx
