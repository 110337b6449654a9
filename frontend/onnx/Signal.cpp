// Fourier transforms, and the windows and filters that go with them.

#include "builder/compose/Fourier.h"
#include "frontend/onnx/Sizes.h"

#include <numbers>
#include <numeric>

namespace rlx::importer {
namespace {

using enum DType;

struct Transform {
  Dim length;
  bool inverse = false, onesided = false;

  Dim half() const { return length / 2 + 1; }
  Dim inputs() const { return onesided && inverse ? half() : length; }
  Dim outputs() const { return onesided && !inverse ? half() : length; }
  int64_t outputParts() const { return onesided && inverse ? 1 : 2; }
};

/// Transforms [..., samples, parts].
Value fourier(Node &node, Value x, const Transform &transform) {
  Dim parts = x.dim(-1), samples = min(x.dim(-2), transform.inputs());
  if (parts.isConstant() && parts != 1 && parts != 2)
    invalid("expected a last axis of 1 or 2, for real or complex numbers, "
            "found {0}",
            parts.str());
  Shape batch = subShape(x.shape(), 0, x.rank() - 2);
  x = reshape(asFloat(slice(x, -2, 0, samples)),
              {product(batch), samples, parts});
  // Each term but the two at the ends also stands for its mirror image.
  if (transform.inverse && transform.onesided) {
    Value twice = countUp(node, samples, 1) * 2;
    x = where(
        equal(apply(Function::Rem, twice, node.operand(transform.length)), 0),
        x, x * 2);
  }
  Value y = rlx::fourier(node, x, transform.length, transform.outputs(),
                         transform.inverse);
  y = slice(y, 2, 0, transform.outputParts());
  if (transform.inverse)
    y = y / node.operand(transform.length, y.dtype());
  return reshape(y, join({batch, subShape(y.shape(), 1, 3)}));
}

/// The axis may be known only at run time, so the sizes around it are computed
/// as values. They fold where it is a constant.
Value dft(Node &node) {
  Value x = node.input(0);
  int64_t last = x.rank() - 1;
  if (last < 1)
    invalid("expected an input of rank 2 or more, found {0}", x.type().str());
  Value axis = node.has(2)
                   ? reshape(node.input(2), {})
                   : valueOf(node, node.opset < 20 ? node.attr("axis", 1) : -2);
  if (Tensor known = node.folder.constant(axis);
      known && normalizeAxis(known.get(0).as<int64_t>(), x.rank()) == last)
    invalid("the last axis holds the parts of a number, and has no transform");
  axis = where(axis < 0, axis + x.rank(), axis);
  Value sizes = node.graph.dims(subShape(x.shape(), 0, last));
  Value number = node.graph.arange(last), chosen = equal(number, axis);
  auto productOf = [&](Value mask) {
    return reduce(where(mask, sizes, 1), ReduceKind::Prod, {0});
  };
  Shape split = bindSizes(cat(
      {productOf(number < axis), productOf(chosen), productOf(number > axis)},
      0));

  Transform transform{split[1], node.flag("inverse"), node.flag("onesided")};
  if (node.has(1))
    transform.length = inputSizes(node, 1, 1).front();
  else if (transform.inverse && transform.onesided)
    transform.length = 2 * (split[1] - 1);
  Value signals = moveAxis(reshape(x, join({split, {x.dim(last)}})), 1, 2);
  Value y = moveAxis(fourier(node, signals, transform), 2, 1);
  Shape shape =
      bindSizes(where(chosen, node.operand(transform.outputs()), sizes));
  return cast(reshape(y, join({shape, {transform.outputParts()}})), x.dtype());
}

/// [batch, samples, parts] as [batch, count, length, parts]. Where it can, this
/// selects whole runs of samples.
Value framesOf(Node &node, Value signal, const Dim &count, const Dim &step,
               const Dim &length) {
  int64_t run = step.isConstant() && length.isConstant()
                    ? std::gcd(step.value(), length.value())
                    : 1;
  Dim batch = signal.dim(0), runs = signal.dim(1) / run, parts = signal.dim(2);
  signal = reshape(slice(signal, 1, 0, runs * run), {batch, runs, run, parts});
  Value starts = countUp(node, count, 1) * node.operand(step / run);
  return reshape(select(signal, 1, starts + countUp(node, length / run)),
                 {batch, count, length, parts});
}

Value stft(Node &node) {
  Value signal = node.input(0);
  // PyTorch leaves out the last axis of a real signal.
  signal = signal.rank() == 2 ? alignAt(signal, 0, 3) : inputOfRank(node, 0, 3);
  Dim step = inputSizes(node, 1, 1).front(), length = signal.dim(1);
  if (step.isConstant() && step.value() < 1)
    invalid("the frame step must be at least 1, found {0}", step.value());
  if (node.has(3))
    length = inputSizes(node, 3, 1).front();
  else if (node.has(2))
    length = node.input(2).dim(0);
  Dim count = max((signal.dim(1) - length) / max(step, 1) + 1, 0);
  Value frames = asFloat(framesOf(node, signal, count, step, length));
  if (node.has(2))
    frames = frames * reshape(cast(node.input(2), frames.dtype()), {length, 1});
  return cast(
      fourier(node, frames, {length, false, node.flag("onesided", true)}),
      signal.dtype());
}

Value asOutputType(Node &node, Value y) {
  return cast(y, node.findType("output_datatype").value_or(F32));
}

/// a0 - a1 cos(t) + a2 cos(2t), over one period.
auto cosineWindow(double a0, double a1, double a2 = 0) {
  return [=](Node &node) {
    Dim size = inputSizes(node, 0, 1).front();
    Dim period = node.flag("periodic", true) ? size : size - 1;
    Value t = countUp(node, size, 0, F64) * (2 * std::numbers::pi) /
              node.operand(period, F64);
    return asOutputType(node, a0 - apply(Function::Cos, t) * a1 +
                                  apply(Function::Cos, t * 2) * a2);
  };
}

/// A triangle for each band. Their corners are evenly spaced in mels, which is
/// to say in the logarithm of 700 Hz plus the frequency.
Value melWeightMatrix(Node &node) {
  Dim bands = inputSizes(node, 0, 1).front(),
      length = inputSizes(node, 1, 1).front();
  auto number = [&](size_t index) {
    return cast(reshape(node.input(index), {}), F64);
  };
  Value lowest = number(3) + 700;
  Value step = log((number(4) + 700) / lowest) / node.operand(bands + 2, F64);
  Value hertz = lowest * exp(countUp(node, bands + 2, 0, F64) * step) - 700;
  Value corners = apply(Function::Floor, hertz * (number(1) + 1) / number(2));
  Value left = slice(corners, 0, 0, bands), peak = slice(corners, 0, 1, bands),
        right = slice(corners, 0, 2, bands);
  Value bin = countUp(node, length / 2 + 1, 1, F64);
  Value slope = where(bin < peak, (bin - left) / (peak - left),
                      (right - bin) / (right - peak));
  return asOutputType(node, where(equal(bin, peak), 1, relu(slope)));
}

} // namespace

std::vector<Handler> signalHandlers() {
  return {
      {"BlackmanWindow", cosineWindow(0.42, 0.5, 0.08)},
      {"DFT", dft},
      {"HammingWindow", cosineWindow(25.0 / 46, 21.0 / 46)},
      {"HannWindow", cosineWindow(0.5, 0.5)},
      {"MelWeightMatrix", melWeightMatrix},
      {"STFT", stft},
  };
}

} // namespace rlx::importer
