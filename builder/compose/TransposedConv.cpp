// A transposed conv, made of ordinary ones.

#include "builder/compose/Compositions.h"

#include <numeric>

namespace rlx {
namespace {

/// Bounds the work at import, far above the strides and kernels that
/// models have.
constexpr int64_t maxPhases = 1 << 16;

/// Output `q * stride + p` of a transposed conv has the phase p. For one phase,
/// the outputs are an ordinary conv over q, with some of the taps. This is a
/// run of phases whose convs have the same window.
struct Phases {
  int64_t count = 0;
  /// How many inputs before q the first tap reads.
  int64_t reach = 0;
  /// For each phase in turn its taps, as positions in the kernel.
  Ints taps;

  int64_t tapsEach() const { return std::ssize(taps) / count; }
};

std::vector<Phases> splitIntoPhases(const Window &window, int64_t axis) {
  int64_t stride = window.strides[axis], dilation = window.dilations[axis];
  std::vector<Ints> tapsOf(stride);
  for (int64_t tap : llvm::reverse(llvm::seq(window.kernel[axis])))
    tapsOf[(Dim(tap) * dilation).value() % stride].push_back(tap);
  std::vector<Phases> runs;
  for (const Ints &taps : tapsOf) {
    int64_t reach = taps.empty() ? 0 : taps.front() * dilation / stride;
    if (runs.empty() || runs.back().reach != reach ||
        runs.back().tapsEach() != std::ssize(taps))
      runs.push_back({.reach = reach});
    ++runs.back().count;
    llvm::append_range(runs.back().taps, taps);
  }
  return runs;
}

/// A transposed conv as convs whose output channels are phases. It takes one
/// conv if the kernel is a multiple of the stride.
class PhaseConv {
public:
  PhaseConv(Composer &composer, Value x, const Window &window, int64_t groups)
      : composer(composer), x(x), window(window), groups(groups),
        rank(x.rank() - 2) {
    for (int64_t axis = 0; axis < rank; ++axis)
      steps.push_back(x.dim(axis + 2) +
                      (window.span(axis) - 1) / window.strides[axis]);
  }

  /// All outputs that an input reaches, and zeros up to a whole stride.
  Value run(Value weights) const {
    Value y = runFrom(0, weights, {});
    Shape shape{x.dim(0), weights.dim(1) * groups};
    for (auto [count, stride] : llvm::zip(steps, window.strides))
      shape.push_back(count * stride);
    return reshape(y, shape);
  }

private:
  /// On the axes before `axis`, the weights' kernel is already [phases, taps].
  Value runFrom(int64_t axis, Value weights, const Window &inner) const {
    if (axis == rank)
      return convolve(weights, inner);
    int64_t stride = window.strides[axis], dilation = window.dilations[axis];
    std::vector<Value> parts;
    for (const Phases &run : splitIntoPhases(window, axis)) {
      Window next = inner;
      next.kernel.push_back(run.tapsEach());
      next.dilations.push_back(dilation / std::gcd(stride, dilation));
      next.padBefore.emplace_back(run.reach);
      next.padAfter.push_back(steps[axis] - x.dim(axis + 2) + next.span(axis) -
                              1 - run.reach);
      Value taps = composer.constant(
          Tensor::from({run.count, run.tapsEach()}, run.taps));
      parts.push_back(
          runFrom(axis + 1, select(weights, 2 * axis + 2, taps), next));
    }
    return cat(parts, 2 * axis + 4);
  }

  /// Gives [N, groups, outputs, steps0, phases0, steps1, phases1, ...].
  Value convolve(Value weights, const Window &inner) const {
    Dim inputs = weights.dim(0) / groups, outputs = weights.dim(1);
    Shape phases, result{x.dim(0), groups, outputs};
    Ints phaseAxes, tapAxes, toSpace{0, 1, rank + 2};
    for (int64_t axis = 0; axis < rank; ++axis) {
      phases.push_back(weights.dim(2 * axis + 2));
      result = join({result, {steps[axis], phases.back()}});
      phaseAxes.push_back(2 * axis + 3);
      tapAxes.push_back(2 * axis + 4);
      llvm::append_values(toSpace, rank + 3 + axis, 2 + axis);
    }
    if (llvm::is_contained(inner.kernel, 0))
      return composer.full({x.dtype(), result}, 0);

    // Phases go before outputs, so that a channels-last result is in order.
    Ints order{0};
    llvm::append_range(order, phaseAxes);
    llvm::append_values(order, 2, 1);
    llvm::append_range(order, tapAxes);
    Value grouped = reshape(
        weights,
        join({{groups, inputs}, subShape(weights.shape(), 1, weights.rank())}));
    Value filters =
        reshape(permute(grouped, order),
                join({{groups * product(phases) * outputs, inputs},
                      Shape(inner.kernel.begin(), inner.kernel.end())}));
    Value y = conv(x, filters, {}, inner, groups);
    return permute(
        reshape(y, join({{x.dim(0), groups}, phases, {outputs}, steps})),
        toSpace);
  }

  Composer &composer;
  Value x;
  Window window;
  int64_t groups, rank;
  /// How many outputs of each phase there are, on each axis.
  Shape steps;
};

} // namespace

Value spreadByWeights(Composer &composer, Value x, Value weights,
                      const Window &window, int64_t groups) {
  if (llvm::product_of(window.strides, 1.0) > maxPhases)
    unsupported("the product of the strides is more than {0}", maxPhases);
  if (llvm::product_of(window.kernel, 1.0) > maxPhases)
    unsupported("the kernel has more than {0} taps", maxPhases);
  return PhaseConv(composer, x, window, groups).run(weights);
}

} // namespace rlx
