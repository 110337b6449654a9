// Pools, and convs of small groups. Neighbouring threads take neighbouring
// channels, and each a strip of pixels that share their loads.

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/emitter/Sums.h"
#include "codegen/gpu/Generators.h"

namespace rlx {
namespace {

constexpr int64_t stripLength = 4;
/// A wider window is not unrolled, and its strips have one pixel.
constexpr int64_t mostUnrolledTaps = 7;

class Strips {
public:
  /// An output channel reads each of the `group` input channels around it.
  Strips(Kernel &kernel, Window window, bool channelsLast, bool overhangs,
         int64_t group = 1)
      : kernel(kernel), window(std::move(window)), group(group),
        firstAxis(channelsLast ? 1 : 2) {
    Formula &formula = kernel.formula;
    mlir::Operation *op = formula.anchor();
    source = formula.variables(shapeOf(op->getOperand(0)));
    result = points = formula.variables(shapeOf(op->getResult(0)));
    channelAxis = channelsLast ? result.size() - 1 : 1;
    Dim width = formula.extentOf(result[lastAxis()]);
    if (this->window.kernel.back() <= mostUnrolledTaps) {
      unrolled = this->window.kernel.back();
      length = width.isConstant() ? std::min(width.value(), stripLength)
                                  : stripLength;
    }
    points[lastAxis()] = formula.variable(ceilDiv(width, length));
    isRagged = width % length != 0;
    for (size_t i = 0; i < this->window.rank(); ++i)
      if (size_t axis = firstAxis + i;
          overhangs || this->window.padBefore[i] != 0 ||
          this->window.padAfter[i] != 0 || (axis == lastAxis() && isRagged))
        inside.push_back({source[axis], formula.extentOf(source[axis])});
    input = formula.element(op->getOperand(0), source, inside);
    store = formula.store(result);
  }

  /// Gives what folds one pixel of the input into a result, for the row of the
  /// weights that belongs to it.
  using Fold = std::function<Val(Val sum, Val x)>;
  using Tap = llvm::function_ref<Fold(Shader &, const Bindings &, const Dim &)>;
  using Finish = llvm::function_ref<Val(const Bindings &, Val sum)>;

  /// A result starts as `start`, and the padding counts as that too.
  void generate(Scalar start, Tap tap, Finish finish) const {
    forEachPoint(kernel, points, 1, [&](Shader &s, const Bindings &strip) {
      Vals sums(length, literal(s, start, widened(input->dtype)));
      int64_t rows = llvm::product_of(window.kernel) / unrolled;
      s.loop(0, rows * group, sums, [&](const Dim &step) {
        foldRow(s, strip, step, start, tap, sums);
      });
      for (auto [pixel, sum] : llvm::enumerate(sums)) {
        Dim column = strip.of(points[lastAxis()]) * length + int64_t(pixel);
        Bindings at = strip.with(result[lastAxis()], column);
        Bounds exists;
        if (isRagged && pixel > 0)
          exists.push_back({column, s.formula.extentOf(result[lastAxis()])});
        s.branch(exists,
                 [&, sum = sum] { s.finish(store, at, finish(at, sum)); });
      }
    });
  }

  /// How many taps of one window lie in the input, or in its padding too.
  Dim tapsWithin(const Bindings &at, bool withPadding) const {
    Dim count = 1;
    for (size_t i = 0; i < window.rank(); ++i) {
      Dim start = at.of(result[firstAxis + i]) * window.strides[i];
      Dim begin = withPadding ? 0 : window.padBefore[i];
      Dim end = window.padBefore[i] +
                kernel.formula.extentOf(source[firstAxis + i]) +
                (withPadding ? window.padAfter[i] : 0);
      auto tapsBelow = [&](const Dim &place) {
        return min(ceilDiv(max(place - start, 0), window.dilations[i]),
                   window.kernel[i]);
      };
      count = count * (tapsBelow(end) - tapsBelow(begin));
    }
    return count;
  }

  Dim channel() const { return result[channelAxis]; }

private:
  size_t lastAxis() const { return firstAxis + window.rank() - 1; }

  void foldRow(Shader &s, const Bindings &strip, const Dim &step, Scalar fill,
               Tap tap, Vals &sums) const {
    Dim firstTap = s.let(step / group) * unrolled, member = step % group;
    Shape taps = delinearize(firstTap,
                             Shape(window.kernel.begin(), window.kernel.end()));
    Shape index = points;
    for (Dim &entry : index)
      entry = strip.of(entry);
    index[lastAxis()] = index[lastAxis()] * length;
    index[channelAxis] = index[channelAxis] / group * group + member;
    for (size_t i = 0; i < window.rank(); ++i)
      index[firstAxis + i] = index[firstAxis + i] * window.strides[i] +
                             s.let(taps[i]) * window.dilations[i] -
                             window.padBefore[i];
    std::map<int64_t, Val> loaded;
    auto pixelAt = [&](int64_t offset) {
      Val &pixel = loaded[offset];
      if (pixel)
        return pixel;
      Bindings at = Bindings()
                        .with(source, index)
                        .with(source[lastAxis()], index[lastAxis()] + offset);
      Bounds bounds = inside;
      for (Bound &bound : bounds)
        bound.index = at.of(bound.index);
      return pixel = s.valueOr(input, at, bounds, fill);
    };
    for (int64_t i = 0; i < unrolled; ++i) {
      Fold fold = tap(s, strip, (firstTap + i) * group + member);
      for (auto [pixel, sum] : llvm::enumerate(sums))
        sum = fold(sum, pixelAt(int64_t(pixel) * window.strides.back() +
                                i * window.dilations.back()));
    }
  }

  Kernel &kernel;
  Window window;
  int64_t group, unrolled = 1, length = 1;
  size_t firstAxis, channelAxis;
  bool isRagged;
  /// `points` is as `result`, with strips for the last axis's pixels.
  Nest source, result, points;
  Bounds inside;
  const Element *input, *store;
};

} // namespace

void shade(Kernel &kernel, PoolOp op) {
  DType dtype = widened(dtypeOf(op));
  bool isMax = op.getKind() == PoolKind::Max;
  ReduceKind kind = isMax ? ReduceKind::Max : ReduceKind::Sum;
  Strips strips(kernel, op.getWindow(), op.getChannelsLast(), op.getCeilMode());
  strips.generate(
      identityOf(kind, dtype),
      [&](auto &...) -> Strips::Fold {
        return [=](Val sum, Val x) {
          return compute(foldOf(kind), dtype, {sum, x});
        };
      },
      [&](const Bindings &at, Val sum) {
        return isMax
                   ? sum
                   : meanOf(sum, strips.tapsWithin(at, op.getCountIncludePad()),
                            dtype);
      });
}

void shade(Kernel &kernel, DepthwiseConvOp op) {
  Formula &formula = kernel.formula;
  Shape panels = shapeOf(op.getPanels());
  Window window = op.getWindow();
  Strips strips(kernel, window, /*channelsLast=*/true, /*overhangs=*/false,
                (panels[1] / llvm::product_of(window.kernel)).value());
  Dim row = formula.variable(panels[1]), channel = strips.channel();
  const Element *weights = formula.element(
      op.getPanels(), {channel / panels[2], row, channel % panels[2]});
  strips.generate(
      0,
      [&](Shader &s, const Bindings &at, const Dim &number) -> Strips::Fold {
        Val weight = s.value(weights, at.with(row, number));
        return [=](Val sum, Val x) { return multiplyAdd(x, weight, sum); };
      },
      [](const Bindings &, Val sum) { return sum; });
}

} // namespace rlx
