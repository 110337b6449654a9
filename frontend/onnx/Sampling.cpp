// Ops that read an image at points that are data themselves.

#include "builder/compose/Interpolation.h"
#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Windows.h"

namespace rlx::importer {
namespace {

using enum DType;

Value gridSample(Node &node) {
  Value x = node.input(0), grid = inputOfRank(node, 1, x.rank());
  std::string mode = node.choice(
      "mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  std::string padding =
      node.choice("padding_mode", {"zeros", "border", "reflection"});
  return sampleGrid(node, x, grid, mode, padding, node.flag("align_corners"));
}

Value affineGrid(Node &node) {
  Value input = inputOfRank(node, 0, 3);
  int64_t rank = inputOfRank(node, 1, 1).dim(0).value() - 2;
  if (rank != 2 && rank != 3)
    invalid("expected a size of 4 or 5 entries, found {0}", rank + 2);
  Shape size = inputSizes(node, 1, rank + 2);
  Value theta =
      reshape(cast(input, F64),
              join({{input.dim(0)}, Shape(rank, 1), {rank, rank + 1}}));
  Value grid = at(theta, -1, rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Dim &count = size[axis + 2];
    Value twice = countUp(node, count, rank - axis, F64) * 2;
    Value point = node.flag("align_corners")
                      ? twice / node.operand(max(count - 1, 1), F64)
                      : (twice + 1) / node.operand(count, F64);
    grid = grid + at(theta, -1, rank - 1 - axis) * (point - 1);
  }
  return cast(grid, input.dtype());
}

/// The largest of `counts`, and at least 1.
Dim mostOf(Value counts) {
  Value most =
      reduce(cast(counts, I64), ReduceKind::Max, axisRange(0, counts.rank()));
  return sizeFrom(apply(Function::Maximum, most, 1));
}

// Both pools over regions lay their points out as [region, row of bins, column
// of bins, row in the bin, column in the bin]. Every bin has as many points as
// the largest.

/// One column of `regions`, lined up with the points.
Value regionColumn(Value regions, int64_t column) {
  return alignAt(at(regions, 1, column), 0, 5);
}

Value poolBins(Value points, ReduceKind kind) {
  return moveAxis(dropAxes(reduce(points, kind, {3, 4}), {3, 4}), -1, 1);
}

Value roiAlign(Node &node) {
  Value x = inputOfRank(node, 0, 4);
  Value regions =
      widen(inputOfRank(node, 1, 2)) * node.attr("spatial_scale", 1.0);
  DType real = regions.dtype();
  bool isMean = node.choice("mode", {"avg", "max"}) == "avg";
  bool isAligned =
      node.opset >= 16 &&
      node.choice("coordinate_transformation_mode",
                  {"half_pixel", "output_half_pixel"}) == "half_pixel";
  if (isAligned)
    regions = regions - 0.5;
  int64_t ratio = node.attr("sampling_ratio", 0);

  std::vector<Taps> axes{
      {{alignAt(cast(inputOfRank(node, 2, 1), I64), 0, 5), {}}}};
  Value used, count;
  for (int64_t axis : {0, 1}) {
    int64_t bins = countAttr(node, axis ? "output_width" : "output_height", 1);
    Value start = regionColumn(regions, 1 - axis);
    Value extent = regionColumn(regions, 3 - axis) - start;
    Value bin =
        (isAligned ? extent : apply(Function::Maximum, extent, 1)) / bins;
    Value points = ratio > 0 ? valueOf(node, ratio, real) : relu(ceil(bin));
    Value step =
        countUp(node, ratio > 0 ? ratio : mostOf(points), 1 - axis, real);
    Value point = start + countUp(node, bins, 3 - axis, real) * bin +
                  (step + 0.5) * bin / points;

    Dim size = x.dim(axis + 2);
    Value length = valueOf(node, size, real);
    Value near = apply(Function::And, point >= -1, point <= length);
    axes.push_back(linearTaps(where(near, clamp(point, 0, length - 1), -2)));
    used = used ? apply(Function::And, used, step < points) : step < points;
    count = count ? count * points : points;
  }
  Value values = sample(node, moveAxis(widen(x), 1, -1), axes,
                        isMean ? Function::Add : Function::Maximum);
  values = where(reshape(used, join({used.shape(), {1}})), values,
                 isMean ? 0.0 : -HUGE_VAL);
  Value y = poolBins(values, isMean ? ReduceKind::Sum : ReduceKind::Max);
  count = alignAt(mergeFrom(count, 0), 0, 4);
  return cast(where(count > 0, isMean ? y / count : y, 0), x.dtype());
}

Value maxRoiPool(Node &node) {
  Value x = inputOfRank(node, 0, 4), regions = widen(inputOfRank(node, 1, 2));
  auto bins = node.attr<Ints>("pooled_shape");
  if (bins.size() != 2 || std::min(bins[0], bins[1]) < 1)
    invalid("expected two positive sizes in attribute 'pooled_shape'");
  auto corner = [&](int64_t column) {
    Value exact =
        regionColumn(regions, column) * node.attr("spatial_scale", 1.0);
    return apply(Function::Trunc, exact + apply(Function::Sign, exact) * 0.5);
  };
  std::vector<Taps> axes{{{cast(regionColumn(regions, 0), I64), {}}}};
  for (int64_t axis : {0, 1}) {
    Value start = corner(2 - axis);
    Value bin =
        apply(Function::Maximum, corner(4 - axis) - start + 1, 1) / bins[axis];
    Value number = countUp(node, bins[axis], 3 - axis, regions.dtype());
    auto inImage = [&](Value offset) {
      return clamp(cast(start + offset, I64), 0, node.operand(x.dim(axis + 2)));
    };
    Value low = inImage(floor(number * bin)),
          high = inImage(ceil((number + 1) * bin));
    // A small bin repeats its last point, and an empty one reads zeros.
    Value index = low + countUp(node, mostOf(high - low), 1 - axis);
    axes.push_back(
        {{where(low < high, apply(Function::Minimum, index, high - 1), -1),
          {}}});
  }
  return poolBins(sample(node, moveAxis(x, 1, -1), axes), ReduceKind::Max);
}

/// Samples the patch matrix, and multiplies it by the weights.
Value deformConv(Node &node) {
  Value x = widen(node.input(0)),
        weights = widen(inputOfRank(node, 1, x.rank()));
  int64_t rank = x.rank() - 2, groups = countAttr(node, "group", 1);
  int64_t offsetGroups = countAttr(node, "offset_group", 1);
  Window window = readExplicitWindow(node, readKernel(node, weights), rank);
  Dim batch = x.dim(0), channels = x.dim(1), outputs = weights.dim(0);
  Shape image = subShape(x.shape(), 2, x.rank()), windows;
  Shape kernel(window.kernel.begin(), window.kernel.end());
  for (auto [axis, size] : llvm::enumerate(image))
    windows.push_back(window.positions(axis, size));
  Dim taps = product(kernel), places = product(windows);

  // The points are [N, offset groups, taps, places].
  Value offsets =
      reshape(widen(node.input(2)), {batch, offsetGroups, taps, rank, places});
  std::vector<Taps> axes{{{countUp(node, batch, 3), {}}},
                         {{countUp(node, offsetGroups, 2), {}}}};
  if (node.has(4))
    axes[0][0].weight =
        reshape(widen(node.input(4)), {batch, offsetGroups, taps, places});
  for (int64_t axis = 0; axis < rank; ++axis) {
    Shape spread(2 * rank, 1);
    spread[axis] = kernel[axis];
    spread[rank + axis] = windows[axis];
    Value base = tapPositions(node, window, axis, windows[axis], kernel[axis]);
    base =
        expand(reshape(permute(base, {1, 0}), spread), join({kernel, windows}));
    base = cast(reshape(base, {taps, places}), offsets.dtype());
    axes.push_back(linearTaps(base + at(offsets, 3, axis)));
  }
  Value pixels =
      reshape(x, join({{batch, offsetGroups, channels / offsetGroups}, image}));
  Value patches = moveAxis(sample(node, moveAxis(pixels, 2, -1), axes), -1, 2);
  Dim depth = channels / groups * taps;
  Value y = matmul(reshape(weights, {groups, outputs / groups, depth}),
                   reshape(patches, {batch, groups, depth, places}));
  y = reshape(y, join({{batch, outputs}, windows}));
  if (node.has(3))
    y = y + stretchFor(alignAt(widen(node.input(3)), 1, y.rank()), y.shape());
  return cast(y, node.input(0).dtype());
}

} // namespace

std::vector<Handler> samplingHandlers() {
  return {
      {"AffineGrid", affineGrid}, {"DeformConv", deformConv},
      {"GridSample", gridSample}, {"MaxRoiPool", maxRoiPool},
      {"RoiAlign", roiAlign},
  };
}

} // namespace rlx::importer
