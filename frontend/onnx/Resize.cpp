// Ops that change the size of an image. A resize takes one axis at a time, with
// small tables of indices and weights that fold when the sizes are static.

#include "frontend/onnx/Interpolation.h"

namespace rlx::importer {
namespace {

using enum DType;

/// A filter of up to so many taps is a sum of selects, and not a reduction.
constexpr int64_t maxUnrolledTaps = 4;
/// From so many channels on, it pays to move whole pixels.
constexpr int64_t minChannelsLast = 8;

struct Method {
  std::string filter, transform = "asymmetric";
  /// Empty before opset 11, which rounds down only when it enlarges.
  std::string rounding;
  double cubicA = 0, extrapolation = 0;
  bool antialias = false, excludeOutside = false;

  bool crops() const { return transform == "tf_crop_and_resize"; }
  /// Whether a whole-number scale only repeats each element.
  bool repeats() const {
    bool isCentered = transform != "asymmetric" &&
                      transform != "align_corners" &&
                      !transform.starts_with("tf");
    if (isCentered)
      return filter == "nearest" && rounding.starts_with("round");
    return filter == "nearest" && (rounding.empty() || rounding == "floor") &&
           transform != "align_corners" && !crops();
  }
};

/// What becomes of one axis. Values are f64 and of rank 0.
struct Stretch {
  int64_t axis;
  Dim from, to;
  /// The scale is a fraction, so that coordinates that tie do so exactly.
  Value numerator, denominator;
  /// The scale, if it is known to be a whole number.
  std::optional<int64_t> factor;
  Value roiStart, roiEnd;
};

/// The coordinate in the input of each output.
Value coordinates(Node &node, const Method &method, const Stretch &stretch) {
  Value x = countUp(node, stretch.to, 0, F64);
  Value from = valueOf(node, stretch.from, F64);
  Value to = valueOf(node, stretch.to, F64);
  auto unscaled = [&](Value length) {
    return length * stretch.denominator / stretch.numerator;
  };
  Value unrounded = from * stretch.numerator / stretch.denominator;
  auto cornered = [&] { return x * (from - 1) / (unrounded - 1); };
  if (method.transform == "asymmetric")
    return unscaled(x);
  if (method.transform == "tf_half_pixel_for_nn")
    return unscaled(x + 0.5);
  if (method.transform == "align_corners")
    return where(to > 1, cornered(), 0);
  if (method.crops())
    return stretch.roiStart * (from - 1) +
           (stretch.roiEnd - stretch.roiStart) *
               where(to > 1, cornered(), (from - 1) / 2);
  Value centered = unscaled(x + 0.5) - 0.5;
  if (method.transform == "pytorch_half_pixel")
    return where(to > 1, centered, 0);
  if (method.transform == "half_pixel_symmetric")
    return centered + from / 2 * (1 - to / unrounded);
  return centered;
}

Value nearest(const Method &method, const Stretch &stretch, Value x) {
  if (method.rounding.empty())
    return where(stretch.numerator < stretch.denominator, ceil(x), floor(x));
  if (method.rounding == "round_prefer_floor")
    return ceil(x - 0.5);
  if (method.rounding == "round_prefer_ceil")
    return floor(x + 0.5);
  return method.rounding == "floor" ? floor(x) : ceil(x);
}

Value clampedIndex(Node &node, Value position, const Dim &size) {
  return clamp(cast(position, I64), 0, node.operand(size - 1));
}

Value filterAxis(Node &node, const Method &method, const Stretch &stretch,
                 Value x, Value centers) {
  bool isCubic = method.filter == "cubic";
  Dim radius = isCubic ? 2 : 1;
  Value squeeze = valueOf(node, 1, F64);
  if (method.antialias) {
    squeeze = clamp(stretch.numerator / stretch.denominator, 0, 1);
    Value reach = where(squeeze > 0, ceil(radius.value() / squeeze), 1);
    radius = sizeFrom(reach);
  }
  Dim taps = 2 * radius;
  Value position = floor(centers) + (countUp(node, taps, 1, F64) -
                                     node.operand(radius - 1, F64));
  Value distance = (position - centers) * squeeze;
  Value weight =
      isCubic ? cubicWeight(distance, method.cubicA) : linearWeight(distance);
  if (method.excludeOutside)
    weight = where(isWithin(node, position, stretch.from), weight, 0);
  if (method.excludeOutside || method.antialias)
    weight = weight / reduce(weight, ReduceKind::Sum, {0});
  // A tap without weight reads past the end, which gives 0 and never a NaN.
  Value index = where(equal(weight, 0), node.operand(stretch.from),
                      clampedIndex(node, position, stretch.from));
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

Value resample(Node &node, const Method &method,
               std::vector<Stretch> stretches) {
  Value input = node.input(0);
  llvm::erase_if(stretches, [&](const Stretch &stretch) {
    return stretch.factor == 1 && !method.crops();
  });
  // The two permutes cancel with those of the convs on either side.
  bool channelsLast =
      input.rank() > 2 && (input.dim(1) - minChannelsLast).isNonNegative() &&
      llvm::all_of(stretches, [](const Stretch &s) { return s.axis > 1; });
  Value x = channelsLast ? moveAxis(input, 1, -1) : input;
  bool isNearest = method.filter == "nearest";
  if (!isNearest)
    x = asFloat(x);

  Value outside;
  for (Stretch &stretch : llvm::reverse(stretches)) {
    stretch.axis -= channelsLast;
    if (stretch.factor && method.repeats()) {
      x = repeatAlong(x, stretch.axis, *stretch.factor);
      continue;
    }
    Value centers = coordinates(node, method, stretch);
    x = isNearest ? select(x, stretch.axis,
                           clampedIndex(node, nearest(method, stretch, centers),
                                        stretch.from))
                  : filterAxis(node, method, stretch, x, centers);
    if (method.crops()) {
      Value beyond =
          apply(Function::Or,
                centers<0, centers> node.operand(stretch.from - 1, F64));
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
                                       .denominator = valueOf(node, 1, F64)});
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
  for (auto [axis, to] :
       llvm::zip(axes, inputSizes(node, 3, std::ssize(axes)))) {
    Dim from = node.input(0).dim(axis);
    Stretch &stretch = stretches.emplace_back(Stretch{
        axis, from, to, valueOf(node, to, F64), valueOf(node, from, F64)});
    Dim factor = from == 0 || from == to ? 1 : to / from;
    if (policy == "stretch" && factor.isConstant() && factor * from == to)
      stretch.factor = factor.value();
  }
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
    stretch.numerator = scale;
    stretch.denominator = valueOf(node, 1, F64);
  }
  return stretches;
}

Value upsample(Node &node) {
  Ints axes = axisRange(0, node.input(0).rank());
  Method method{node.choice("mode", {"nearest", "linear", "bilinear"})};
  if (node.opset >= 9)
    return resample(node, method, byScales(node, axes, node.input(1)));
  auto scale = [&](const char *name) {
    return static_cast<float>(node.attr<double>(name));
  };
  auto list = node.opset >= 7 ? node.attr<std::vector<float>>("scales")
                              : std::vector<float>{1, 1, scale("height_scale"),
                                                   scale("width_scale")};
  Value scales = node.graph.constant(Tensor::from({std::ssize(list)}, list));
  return resample(node, method, byScales(node, axes, scales));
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
  return resample(node, method, stretches);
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
