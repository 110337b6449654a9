// The experimental ops of ONNX's first releases. The spec has dropped them, but
// files that have them are still in use.

#include "frontend/onnx/Activations.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {
namespace {

Handler activation(const char *op) {
  auto handler = [=](Node &node) {
    auto alpha = [&](double fallback) { return node.attr("alpha", fallback); };
    auto beta = [&](double fallback) { return node.attr("beta", fallback); };
    Value x = node.input(0);
    return cast(namedActivation(op, alpha, beta)(asFloat(x)), x.dtype());
  };
  return {op, handler};
}

Value scaleOp(Node &node) {
  return scaled(node.input(0), node.attr("scale", 1.0));
}

Value imageScaler(Node &node) {
  Value x = inputOfRank(node, 0, 4);
  Value y = scaled(asFloat(x), node.attr("scale", 1.0));
  if (auto biases = node.find<std::vector<float>>("bias")) {
    int64_t count = std::ssize(*biases);
    requireEqual(node.graph, x.dim(1), count,
                 "attribute 'bias' must have an entry for each channel");
    Value bias = node.constant(Tensor::from<float>({1, count, 1, 1}, *biases));
    y = y + cast(bias, y.dtype());
  }
  return cast(y, x.dtype());
}

/// `border` is left, top, right and bottom. `scale` is the height and the width
/// that remain, and overrides the last two borders.
Value crop(Node &node) {
  Ints border = node.attr<Ints>("border");
  Ints kept = node.find<Ints>("scale").value_or(Ints());
  if (border.size() != 4 || (!kept.empty() && kept.size() != 2))
    invalid("expected 4 sizes in 'border' and 2 in 'scale', found {0} and {1}",
            border.size(), kept.size());
  if (std::ranges::min(border) < 0 ||
      (!kept.empty() && std::ranges::min(kept) < 0))
    invalid("attributes 'border' and 'scale' must not be negative");
  Value x = inputOfRank(node, 0, 4);
  for (int64_t side : {0, 1}) {
    int64_t axis = 3 - side;
    Dim start = border[side], borders = start + border[side + 2];
    Dim size = kept.empty() ? x.dim(axis) - borders : Dim(kept[1 - side]);
    requireAtLeast(node.graph, x.dim(axis),
                   kept.empty() ? borders : max(borders, start + size),
                   "the image is too small for the crop");
    x = slice(x, axis, start, size);
  }
  return x;
}

} // namespace

std::vector<Handler> retiredHandlers() {
  return {
      activation("Affine"),
      {"Crop", crop},
      {"DynamicSlice", sliceOp},
      {"ImageScaler", imageScaler},
      activation("ParametricSoftplus"),
      {"Scale", scaleOp},
      activation("ScaledTanh"),
  };
}

} // namespace rlx::importer
