// A resize takes one axis at a time, with small tables of indices and weights
// that fold when the sizes are static.

#include "builder/compose/Interpolation.h"

namespace rlx {
namespace {

using enum DType;

/// A filter of up to so many taps is a sum of selects, and not a reduction.
constexpr int64_t maxUnrolledTaps = 4;
/// It pays to move whole pixels if their channels come in blocks of so many.
constexpr int64_t channelBlock = 8;

/// A coordinate this near the middle of two pixels counts as a tie, as it does
/// in ONNX Runtime.
constexpr double tieWidth = 1e-6;

/// The coordinate in the input of each output. With `dtype` of f32,
/// each step rounds as in ONNX Runtime and PyTorch, which decides the pixel
/// where a coordinate is nearly whole.
Value coordinates(Composer &composer, const Method &method,
                  const Stretch &stretch, DType dtype) {
  Value x = countUp(composer, stretch.to, 0, dtype);
  Value from = valueOf(composer, stretch.from, dtype);
  Value to = valueOf(composer, stretch.to, dtype);
  Value scale =
      cast(stretch.numerator, dtype) / cast(stretch.denominator, dtype);
  auto unscaled = [&](Value length) {
    return dtype == F64 ? length * stretch.denominator / stretch.numerator
                        : length / scale;
  };
  if (method.transform == "asymmetric")
    return unscaled(x);
  if (method.transform == "tf_half_pixel_for_nn")
    return unscaled(x + 0.5);
  if (method.transform == "align_corners")
    return where(to > 1, x * (from - 1) / (to - 1), 0);
  if (method.crops()) {
    Value start = cast(stretch.roiStart, dtype),
          end = cast(stretch.roiEnd, dtype);
    return where(to > 1,
                 start * (from - 1) + x * (end - start) * (from - 1) / (to - 1),
                 (start + end) * (from - 1) / 2);
  }
  if (method.transform == "half_pixel_symmetric") {
    Value offset = cast(from / 2 * (1 - to / (scale * from)), F64);
    return cast(offset + (cast(x, F64) + 0.5) / cast(scale, F64) - 0.5, dtype);
  }
  Value centered = unscaled(x + 0.5) - 0.5;
  return method.transform == "pytorch_half_pixel" ? where(to > 1, centered, 0)
                                                  : centered;
}

Value nearest(const Method &method, const Stretch &stretch, Value x) {
  if (method.rounding.empty())
    return where(stretch.numerator < stretch.denominator, ceil(x), floor(x));
  if (method.rounding == "round_prefer_floor")
    return ceil(x - (0.5 + tieWidth));
  if (method.rounding == "round_prefer_ceil")
    return floor(x + (0.5 + tieWidth));
  return method.rounding == "floor" ? floor(x) : ceil(x);
}

/// Whether no axis changes its size, though some scale is not 1. The result is
/// then a copy, in ONNX Runtime and PyTorch. Null if that cannot be.
Value keepsAllSizes(Composer &composer, llvm::ArrayRef<Stretch> stretches) {
  Dim change;
  for (const Stretch &stretch : stretches) {
    if (stretch.factor || !stretch.isByScale)
      return {};
    change = change + max(stretch.to - stretch.from, stretch.from - stretch.to);
  }
  return change.isConstant() && change != 0
             ? Value()
             : equal(valueOf(composer, change), 0);
}

Value clampedIndex(Composer &composer, Value position, const Dim &size) {
  return clamp(cast(position, I64), 0, composer.operand(size - 1));
}

Value filterAxis(Composer &composer, const Method &method,
                 const Stretch &stretch, Value x, Value centers) {
  bool isCubic = method.filter == "cubic",
       isLinear = !isCubic && method.filter != "lanczos3";
  Dim radius = isLinear ? 1 : isCubic ? 2 : 3;
  Value squeeze = valueOf(composer, 1, F64);
  if (method.antialias) {
    squeeze = clamp(stretch.numerator / stretch.denominator, 0, 1);
    Value reach = where(squeeze > 0, ceil(radius.value() / squeeze), 1);
    radius = sizeFrom(reach);
  }
  Dim taps = 2 * radius;
  Value position = floor(centers) + (countUp(composer, taps, 1, F64) -
                                     composer.operand(radius - 1, F64));
  Value distance = (position - centers) * squeeze;
  Value weight = isLinear  ? linearWeight(distance)
                 : isCubic ? cubicWeight(distance, method.cubicA)
                           : lanczosWeight(distance);
  if (method.excludeOutside)
    weight = where(isWithin(composer, position, stretch.from), weight, 0);
  if (method.excludeOutside || method.antialias)
    weight = weight / reduce(weight, ReduceKind::Sum, {0});
  // A tap without weight reads past the end, which gives 0 and never a NaN.
  Value index = where(equal(weight, 0), composer.operand(stretch.from),
                      clampedIndex(composer, position, stretch.from));
  weight = cast(weight, x.dtype());

  int64_t axis = stretch.axis;
  if (!taps.isConstant() || taps.value() > maxUnrolledTaps) {
    Value terms = select(x, axis, index) * alignAt(weight, axis, x.rank() + 1);
    return dropAxes(reduce(terms, ReduceKind::Sum, {axis}), {axis});
  }
  Value sum;
  for (int64_t tap : llvm::seq(taps.value())) {
    Value term = select(x, axis, at(index, 0, tap)) *
                 alignAt(at(weight, 0, tap), axis, x.rank());
    sum = sum ? sum + term : term;
  }
  return sum;
}

Value repeatAlong(Value x, int64_t axis, int64_t factor) {
  Shape split = x.shape(), merged = split;
  merged[axis] = merged[axis] * factor;
  split.insert(split.begin() + axis + 1, 1);
  x = reshape(x, split);
  split[axis + 1] = factor;
  return reshape(expand(x, split), merged);
}

} // namespace

Value resample(Composer &composer, Value input, const Method &method,
               std::vector<Stretch> stretches) {
  llvm::erase_if(stretches, [&](const Stretch &stretch) {
    return stretch.factor == 1 && !method.crops();
  });
  // The two permutes cancel with those of the convs on either side.
  bool channelsLast =
      input.rank() > 2 && input.dim(1) % channelBlock == 0 &&
      llvm::all_of(stretches, [](const Stretch &s) { return s.axis > 1; });
  Value x = channelsLast ? moveAxis(input, 1, -1) : input;
  bool isNearest = method.filter == "nearest";
  if (!isNearest)
    x = asFloat(x);

  Value outside, isCopy = method.crops() || stretches.empty()
                              ? Value()
                              : keepsAllSizes(composer, stretches);
  // The last axis is gathered element by element, and the others move whole
  // rows. So those that shrink go before it, and those that grow after it.
  auto turnOf = [](const Stretch &stretch) {
    bool shrinks = (stretch.from - stretch.to - 1).isNonNegative();
    return std::pair(!shrinks, shrinks ? stretch.axis : -stretch.axis);
  };
  std::ranges::sort(stretches, {}, turnOf);
  for (Stretch &stretch : stretches) {
    stretch.axis -= channelsLast;
    if (stretch.factor && method.repeats()) {
      x = repeatAlong(x, stretch.axis, *stretch.factor);
      continue;
    }
    Value centers = cast(
        coordinates(composer, method, stretch, isNearest ? F32 : F64), F64);
    if (isCopy)
      centers = where(isCopy, countUp(composer, stretch.to, 0, F64), centers);
    x = isNearest
            ? select(x, stretch.axis,
                     clampedIndex(composer, nearest(method, stretch, centers),
                                  stretch.from))
            : filterAxis(composer, method, stretch, x, centers);
    if (method.crops()) {
      Value beyond =
          apply(Function::Or,
                centers<0, centers> composer.operand(stretch.from - 1, F64));
      beyond = alignAt(beyond, stretch.axis, x.rank());
      outside = outside ? apply(Function::Or, outside, beyond) : beyond;
    }
  }
  if (x.dtype() != input.dtype() && !isFloat(input.dtype()))
    x = apply(Function::Round, x);
  x = cast(x, input.dtype());
  if (outside)
    x = where(outside, Scalar(method.extrapolation).to(x.dtype()), x);
  return channelsLast ? moveAxis(x, -1, 1) : x;
}

Stretch stretchTo(Composer &composer, Value x, int64_t axis, const Dim &to) {
  Dim from = x.dim(axis), factor = from == 0 || from == to ? 1 : to / from;
  Stretch stretch{axis, from, to, valueOf(composer, to, F64),
                  valueOf(composer, from, F64)};
  if (factor.isConstant() && factor * from == to)
    stretch.factor = factor.value();
  return stretch;
}

} // namespace rlx
