// Ops that change the size of an image.

#include "builder/compose/Compositions.h"
#include "frontend/onnx/Sizes.h"

namespace rlx::importer {
namespace {

using enum DType;

std::vector<Stretch> byScales(Node &node, const Ints &axes, Value scales) {
  if (scales.shape() != Shape{std::ssize(axes)})
    invalid("expected {0} scales, found {1}", axes.size(), scales.type().str());
  Tensor known = node.folder.constant(scales);
  std::vector<Stretch> stretches;
  for (auto [i, axis] : llvm::enumerate(axes)) {
    Value scale = at(scales, 0, static_cast<int64_t>(i));
    Stretch &stretch =
        stretches.emplace_back(Stretch{.axis = axis,
                                       .from = node.input(0).dim(axis),
                                       .numerator = cast(scale, F64),
                                       .denominator = valueOf(node, 1, F64),
                                       .isByScale = true});
    // A scale such as 2 or 0.5 keeps a symbolic size an expression.
    constexpr int64_t parts = 256;
    double inParts = 0.5;
    if (known) {
      inParts = known.get(static_cast<int64_t>(i)).as<double>() * parts;
      if (!(inParts > 0))
        invalid("a scale must be positive, found {0}", inParts / parts);
    }
    if (inParts != std::trunc(inParts)) {
      Value size = valueOf(node, stretch.from, scale.dtype()) * scale;
      stretch.to = sizeFrom(size);
      continue;
    }
    auto count = Scalar(inParts).as<int64_t>();
    stretch.to = stretch.from * count / parts;
    if (count % parts == 0)
      stretch.factor = count / parts;
  }
  return stretches;
}

std::vector<Stretch> bySizes(Node &node, const Ints &axes,
                             const std::string &policy) {
  std::vector<Stretch> stretches;
  for (auto [axis, to] : llvm::zip(axes, inputSizes(node, 3, std::ssize(axes))))
    stretches.push_back(stretchTo(node, node.input(0), axis, to));
  if (policy == "stretch")
    return stretches;
  Value scale;
  for (const Stretch &stretch : stretches) {
    Value own = stretch.numerator / stretch.denominator;
    scale =
        apply(policy == "not_larger" ? Function::Minimum : Function::Maximum,
              scale ? scale : own, own);
  }
  for (Stretch &stretch : stretches) {
    stretch.to = sizeFrom(stretch.denominator * scale + 0.5);
    stretch.factor.reset();
    stretch.numerator = scale;
    stretch.denominator = valueOf(node, 1, F64);
  }
  return stretches;
}

Value upsample(Node &node) {
  Ints axes = axisRange(0, node.input(0).rank());
  Method method{node.choice("mode", {"nearest", "linear", "bilinear"})};
  if (node.opset >= 9)
    return resample(node, node.input(0), method,
                    byScales(node, axes, node.input(1)));
  auto scale = [&](const char *name) {
    return static_cast<float>(node.attr<double>(name));
  };
  auto list = node.opset >= 7 ? node.attr<std::vector<float>>("scales")
                              : std::vector<float>{1, 1, scale("height_scale"),
                                                   scale("width_scale")};
  Value scales = node.graph.constant(Tensor::from({std::ssize(list)}, list));
  return resample(node, node.input(0), method, byScales(node, axes, scales));
}

Ints chosenAxes(Node &node) {
  int64_t rank = node.input(0).rank();
  return normalizeAxes(node.find<Ints>("axes").value_or(axisRange(0, rank)),
                       rank);
}

Value resize(Node &node) {
  if (node.opset < 11)
    return upsample(node);
  Method method{.filter = node.choice("mode", {"nearest", "linear", "cubic"}),
                .transform = node.choice("coordinate_transformation_mode",
                                         {"half_pixel", "half_pixel_symmetric",
                                          "pytorch_half_pixel", "align_corners",
                                          "asymmetric", "tf_half_pixel_for_nn",
                                          "tf_crop_and_resize"}),
                .rounding = node.choice("nearest_mode",
                                        {"round_prefer_floor",
                                         "round_prefer_ceil", "floor", "ceil"}),
                .cubicA = node.attr("cubic_coeff_a", -0.75),
                .extrapolation = node.attr("extrapolation_value", 0.0),
                .antialias = node.flag("antialias"),
                .excludeOutside = node.flag("exclude_outside")};
  std::string policy = node.choice("keep_aspect_ratio_policy",
                                   {"stretch", "not_larger", "not_smaller"});
  // Exporters leave an input out by making it empty.
  auto given = [&](size_t index) {
    return node.has(index) && product(node.input(index).shape()) != 0;
  };
  bool hasRoi = given(1);
  if (given(2) == given(3))
    invalid("expected either scales or sizes");
  Ints axes = chosenAxes(node);
  std::vector<Stretch> stretches = given(2)
                                       ? byScales(node, axes, node.input(2))
                                       : bySizes(node, axes, policy);
  if (method.crops()) {
    if (!hasRoi)
      invalid("tf_crop_and_resize needs a region of interest");
    Value roi = reshape(cast(node.input(1), F64), {2, std::ssize(axes)});
    for (int64_t i : llvm::seq<int64_t>(std::ssize(axes))) {
      stretches[i].roiStart = at(at(roi, 0, 0), 0, i);
      stretches[i].roiEnd = at(at(roi, 0, 1), 0, i);
    }
  }
  return resample(node, node.input(0), method, stretches);
}

Value centerCropPad(Node &node) {
  Value x = node.input(0);
  Ints axes = chosenAxes(node);
  Shape before(x.rank(), 0), after = before;
  for (auto [axis, size] :
       llvm::zip(axes, inputSizes(node, 1, std::ssize(axes)))) {
    Dim growth = size - x.dim(axis);
    before[axis] = max(growth, 0) / 2 - max(-growth, 0) / 2;
    after[axis] = growth - before[axis];
  }
  return pad(x, before, after);
}

} // namespace

std::vector<Handler> resizeHandlers() {
  return {
      {"CenterCropPad", centerCropPad},
      {"Resize", resize},
      {"Upsample", upsample},
  };
}

} // namespace rlx::importer
