// Burn's convolutions, and the patches that they read.

#include "frontend/burn/Layers.h"

namespace rlx::importer::burn {
namespace {

auto convOp(int64_t rank, bool transposed) {
  return [=](Operation &op) {
    Value x = ofRank(op, "x", rank + 2),
          weights = ofRank(op, "weight", rank + 2);
    JsonView options = op.payload["options"];
    Window window =
        windowIn(options, staticSizes(subShape(weights.shape(), 2, rank + 2)));
    int64_t groups = Operation::countIn(options["groups"]);
    if (!transposed)
      return conv(x, weights, op.optional("bias"), window, groups);
    Value y = spreadByWeights(op, x, weights, window, groups);
    Shape before(x.rank(), 0), after = before;
    for (auto [axis, extra] :
         llvm::enumerate(perAxis(options["padding_out"], rank))) {
      Dim whole = (x.shape()[axis + 2] - 1) * window.strides[axis] +
                  window.span(axis) + extra;
      before[axis + 2] = -window.padBefore[axis];
      after[axis + 2] = whole - window.padAfter[axis] - y.shape()[axis + 2];
    }
    return biased(op, pad(y, before, after), 1);
  };
}

/// Reads each tap of each window at its shifted place, and makes the taps
/// channels. What remains is a conv with a 1x1 kernel.
Value deformableConv(Operation &op) {
  Value x = ofRank(op, "x", 4), offsets = widen(ofRank(op, "offset", 4)),
        weights = ofRank(op, "weight", 4);
  JsonView options = op.payload["options"];
  Shape kernel = subShape(weights.shape(), 2, 4);
  Window window = windowIn(options, staticSizes(kernel));
  Shape windows{window.positions(0, x.dim(2)), window.positions(1, x.dim(3))};
  Dim batch = x.dim(0), groups = Operation::countIn(options["offset_groups"]);

  // The points are [N, offset groups, kernel..., windows...].
  offsets = reshape(offsets, join({{batch, groups}, kernel, {2}, windows}));
  std::vector<Taps> axes{Taps{Tap{countUp(op, batch, 5), {}}},
                         Taps{Tap{countUp(op, groups, 4), {}}}};
  for (int64_t axis : {0, 1}) {
    Value unshifted =
        tapPositions(op, window, axis, windows[axis], kernel[axis]);
    Shape spread(4, 1);
    spread[axis] = kernel[axis];
    spread[axis + 2] = windows[axis];
    unshifted = reshape(moveAxis(unshifted, 1, 0), spread);
    axes.push_back(
        linearTaps(cast(unshifted, offsets.dtype()) + at(offsets, 4, axis)));
  }
  Value pixels =
      reshape(widen(x), {batch, groups, x.dim(1) / groups, x.dim(2), x.dim(3)});
  Value patches = moveAxis(sample(op, moveAxis(pixels, 2, -1), axes), -1, 2);
  if (Value mask = op.optional("mask"))
    patches = patches *
              reshape(widen(mask), join({{batch, groups, 1}, kernel, windows}));

  Shape flat = join({{batch, x.dim(1) * product(kernel)}, windows});
  return conv(reshape(cast(patches, x.dtype()), flat),
              alignAt(mergeFrom(weights, 1), 0, 4), op.optional("bias"), {},
              Operation::countIn(options["weight_groups"]));
}

/// The result is [N, C * taps, windows].
Value unfold4d(Operation &op) {
  Value x = ofRank(op, "x", 4);
  Window window =
      windowIn(op.payload["options"], perAxis(op.payload["kernel_size"], 2));
  Value patches = im2col(x, window);
  Dim windows = window.positions(0, x.dim(2)) * window.positions(1, x.dim(3));
  return moveAxis(reshape(patches, {x.dim(0), windows, patches.dim(1)}), 1, 2);
}

} // namespace

Handlers convHandlers() {
  Handlers table{{"DeformableConv2d", deformableConv}, {"Unfold4d", unfold4d}};
  for (int64_t rank : {1, 2, 3}) {
    std::string suffix = std::to_string(rank) + "d";
    table["Conv" + suffix] = convOp(rank, /*transposed=*/false);
    table["ConvTranspose" + suffix] = convOp(rank, /*transposed=*/true);
  }
  return table;
}

} // namespace rlx::importer::burn
