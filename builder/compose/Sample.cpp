// Reads an image at points that are data themselves.

#include "builder/compose/Interpolation.h"

namespace rlx {
namespace {

using enum DType;

Taps cubicTaps(Value x) {
  Value low = floor(x);
  Taps taps;
  for (int offset : {-1, 0, 1, 2})
    taps.push_back(
        {cast(low, I64) + offset, cubicWeight(x - low - offset, -0.75)});
  return taps;
}

/// Mirrors an index at the centres of the end pixels, or at their outer edges.
Value reflect(Composer &composer, Value index, const Dim &size,
              bool atCenters) {
  Dim period = atCenters ? 2 * size - 2 : 2 * size;
  index = apply(Function::Rem, index, composer.operand(max(period, 1)));
  return apply(Function::Minimum, index,
               composer.operand(atCenters ? period : period - 1) - index);
}

} // namespace

Taps linearTaps(Value x) {
  Value low = floor(x), index = cast(low, I64);
  return {{index, 1 - (x - low)}, {index + 1, x - low}};
}

Value sample(Composer &composer, Value pixels, const std::vector<Taps> &axes,
             Function fold) {
  constexpr size_t maxCorners = 4096;
  Taps corners{{valueOf(composer, 0), {}}};
  // A corner that is outside on one axis keeps the index -1.
  for (auto [size, taps] : llvm::zip(pixels.shape(), axes)) {
    if (corners.size() * taps.size() > maxCorners)
      unsupported("a point has more than {0} neighbours", maxCorners);
    for (const Tap &corner : std::exchange(corners, {}))
      for (const Tap &tap : taps) {
        Value fits = apply(Function::And, corner.index >= 0,
                           isWithin(composer, tap.index, size));
        Value index = corner.index * composer.operand(size) + tap.index;
        Value weight = corner.weight ? corner.weight : tap.weight;
        if (corner.weight && tap.weight)
          weight = corner.weight * tap.weight;
        corners.push_back({where(fits, index, -1), weight});
      }
  }
  Dim count = product(subShape(pixels.shape(), 0, pixels.rank() - 1));
  Value rows = reshape(pixels, {count, pixels.dim(-1)}), result;
  for (auto [index, weight] : corners) {
    Value term =
        select(rows, 0, where(index < 0, composer.operand(count), index));
    if (weight)
      term = term *
             reshape(cast(weight, rows.dtype()), join({weight.shape(), {1}}));
    result = result ? apply(fold, result, term) : term;
  }
  return result;
}

Value sampleGrid(Composer &composer, Value x, Value grid,
                 const std::string &mode, const std::string &padding,
                 bool alignCorners) {
  int64_t rank = std::ssize(spatialAxes(x));
  if (grid.dim(-1).isConstant() && grid.dim(-1) != rank)
    invalid("expected {0} coordinates for each point of the grid, found {1}",
            rank, grid.type().str());
  if (mode == "lanczos3")
    unsupported("sampling with the Lanczos filter is unsupported");
  grid = widen(grid);

  std::vector<Taps> axes{{{countUp(composer, grid.dim(0), rank), {}}}};
  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim size = x.dim(axis + 2);
    Value length = valueOf(composer, size, grid.dtype());
    Value point = at(grid, -1, rank - 1 - axis) + 1;
    point = alignCorners ? point / 2 * (length - 1) : (point * length - 1) / 2;
    // Farther out nothing changes, and an infinity would make the weights NaN.
    if (padding != "reflection")
      point = clamp(point, -3, length + 2);
    Taps taps = mode == "nearest"
                    ? Taps{{cast(apply(Function::Round, point), I64), {}}}
                : mode.ends_with("cubic") ? cubicTaps(point)
                                          : linearTaps(point);
    for (Tap &tap : taps)
      if (padding == "border")
        tap.index = clamp(tap.index, 0, composer.operand(size - 1));
      else if (padding == "reflection")
        tap.index = reflect(composer, tap.index, size, alignCorners);
    axes.push_back(taps);
  }
  Value pixels = moveAxis(mode == "nearest" ? x : asFloat(x), 1, -1);
  return cast(moveAxis(sample(composer, pixels, axes), -1, 1), x.dtype());
}

} // namespace rlx
