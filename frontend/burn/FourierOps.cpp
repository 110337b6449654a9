// Burn's Fourier transforms of real signals.

#include "frontend/burn/Layers.h"

#include "llvm/Support/MathExtras.h"

#include <numbers>

namespace rlx::importer::burn {
namespace {

struct Complex {
  Value re, im;
};

/// Transforms the first axis. Each step merges pairs of transforms of
/// interleaved samples, which are held as [terms, transforms * other axes].
Complex fft(Operation &op, Complex z) {
  Shape shape = z.re.shape();
  z = {reshape(z.re, {1, product(shape)}), reshape(z.im, {1, product(shape)})};
  for (int64_t terms = 1; terms < shape[0].value(); terms *= 2) {
    Dim half = z.re.dim(1) / 2;
    Complex even{slice(z.re, 1, 0, half), slice(z.im, 1, 0, half)};
    Complex odd{slice(z.re, 1, half, half), slice(z.im, 1, half, half)};
    Value angle = countUp(op, terms, 1, DType::F64) * -std::numbers::pi / terms;
    Value cosine = cast(apply(Function::Cos, angle), z.re.dtype());
    Value sine = cast(apply(Function::Sin, angle), z.re.dtype());
    Complex turned{odd.re * cosine - odd.im * sine,
                   odd.re * sine + odd.im * cosine};
    z = {cat({even.re + turned.re, even.re - turned.re}, 0),
         cat({even.im + turned.im, even.im - turned.im}, 0)};
  }
  return {reshape(z.re, shape), reshape(z.im, shape)};
}

int64_t lengthOf(const Operation &op, const Dim &implied) {
  int64_t length = op.payload.has("n") ? op.count("n") : implied.value();
  if (length < 1 || !llvm::isPowerOf2_64(length))
    invalid("the length must be a power of two, found {0}", length);
  return length;
}

/// Crops the first axis, or fills it up with zeros.
Value withLength(Value x, int64_t length) {
  Shape before(x.rank(), 0), after = before;
  after[0] = length - x.dim(0);
  return pad(x, before, after);
}

Results rfft(Operation &op) {
  Value signal = op["signal"];
  int64_t axis = op.axis("dim", signal);
  int64_t length = lengthOf(op, signal.dim(axis));
  Value x = withLength(moveAxis(widen(signal), axis, 0), length);
  Complex spectrum = fft(op, {x, op.full(x.type(), 0)});
  auto lowerHalf = [&](Value part) {
    return cast(moveAxis(slice(part, 0, 0, length / 2 + 1), 0, axis),
                signal.dtype());
  };
  return {lowerHalf(spectrum.re), lowerHalf(spectrum.im)};
}

/// The real part of the inverse is that of the conjugate's forward transform.
Value irfft(Operation &op) {
  Value re = op["input_re"], im = op["input_im"];
  if (re.type() != im.type())
    invalid("the real part is {0}, but the imaginary part is {1}",
            re.type().str(), im.type().str());
  int64_t axis = op.axis("dim", re);
  int64_t length = lengthOf(op, 2 * (re.dim(axis) - 1));
  // Each term between the two ends also stands for its mirror image.
  Value term = countUp(op, length, re.rank() - 1);
  Value isEnd = apply(Function::Or, equal(term, 0), equal(term * 2, length));
  auto weighted = [&](Value part) {
    part = withLength(moveAxis(widen(part), axis, 0), length);
    return where(isEnd, part, where(term * 2 < length, part * 2, 0));
  };
  Value signal = fft(op, {weighted(re), -weighted(im)}).re / length;
  return cast(moveAxis(signal, 0, axis), re.dtype());
}

} // namespace

Handlers fourierHandlers() {
  Handlers table;
  table["IRfft"] = irfft;
  table["Rfft"] = rfft;
  return table;
}

} // namespace rlx::importer::burn
