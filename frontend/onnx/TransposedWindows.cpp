// Ops that spread each element over a window, and add up where windows overlap.

#include "frontend/Serial.h"
#include "frontend/onnx/Sizes.h"
#include "frontend/onnx/Windows.h"

#include <numeric>

namespace rlx::importer {
namespace {

/// Bounds the work at import, far above the strides that models have.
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
  PhaseConv(Node &node, Value x, const Window &window, int64_t groups)
      : graph(node.graph), x(x), window(window), groups(groups),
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
      Value taps =
          graph.constant(Tensor::from({run.count, run.tapsEach()}, run.taps));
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
      return graph.full({x.dtype(), result}, 0);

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

  Graph &graph;
  Value x;
  Window window;
  int64_t groups, rank;
  /// How many outputs of each phase there are, on each axis.
  Shape steps;
};

/// A list with an entry for each spatial axis, or an empty one.
Ints spatialList(Node &node, const char *name, int64_t rank) {
  Ints list = node.find<Ints>(name).value_or(Ints());
  // Some exporters put N and C first.
  if (std::ssize(list) == rank + 2)
    list.erase(list.begin(), list.begin() + 2);
  if (!list.empty() && std::ssize(list) != rank)
    invalid("expected {0} entries in attribute '{1}', found {2}", rank, name,
            list.size());
  return list;
}

Value convTranspose(Node &node) {
  Value x = node.input(0), weights = inputOfRank(node, 1, x.rank());
  int64_t rank = x.rank() - 2;
  Window window = readExplicitWindow(node, readKernel(node, weights), rank);
  if (staticSizes(subShape(weights.shape(), 2, x.rank())) != window.kernel)
    invalid("the weights {0} do not have the kernel of attribute "
            "'kernel_shape'",
            str(weights.shape()));
  if (llvm::product_of(window.strides, 1.0) > maxPhases)
    unsupported("the product of the strides is more than {0}", maxPhases);
  Value y =
      PhaseConv(node, x, window, countAttr(node, "group", 1)).run(weights);

  Ints wanted = spatialList(node, "output_shape", rank);
  Ints extra = spatialList(node, "output_padding", rank);
  extra.resize(rank);
  std::string mode = readAutoPad(node);
  Shape before(x.rank(), 0), after = before;
  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim stretched = x.dim(axis + 2) * window.strides[axis];
    Dim whole =
        stretched - window.strides[axis] + window.span(axis) + extra[axis];
    Dim start = window.padBefore[axis];
    Dim size = whole - start - window.padAfter[axis];
    if (!wanted.empty() || mode.starts_with("SAME")) {
      size = wanted.empty() ? stretched : wanted[axis];
      Dim total = max(whole - size, 0);
      start = (mode == "SAME_UPPER" ? total : total + 1) / 2;
    }
    before[axis + 2] = -start;
    after[axis + 2] = start + size - y.dim(axis + 2);
  }
  y = pad(y, before, after);
  if (!node.has(2))
    return y;
  return y +
         stretchFor(alignAt(inputOfRank(node, 2, 1), 1, y.rank()), y.shape());
}

Value col2im(Node &node) {
  Value x = inputOfRank(node, 0, 3);
  int64_t rank = inputOfRank(node, 1, 1).dim(0).value();
  Shape image = inputSizes(node, 1, rank), block = inputSizes(node, 2, rank);
  Window window = readExplicitWindow(node, Ints(rank, 1), rank);

  // The place of each element of the columns, as [block..., windows...].
  Value place, inside;
  Shape windows;
  for (int64_t axis = 0; axis < rank; ++axis) {
    Dim room = image[axis] + window.padBefore[axis] + window.padAfter[axis] -
               (block[axis] - 1) * window.dilations[axis] - 1;
    windows.push_back(max(room / window.strides[axis] + 1, 0));
    Shape spread(2 * rank, 1);
    spread[axis] = block[axis];
    spread[rank + axis] = windows[axis];
    Value index = tapPositions(node, window, axis, windows[axis], block[axis]);
    index = reshape(permute(index, {1, 0}), spread);
    Value fits = isWithin(node, index, image[axis]);
    inside = inside ? apply(Function::And, inside, fits) : fits;
    place = place ? place * node.operand(image[axis]) + index : index;
  }
  place = mergeFrom(where(inside, place, node.operand(product(image))), 0);

  Shape planes{x.dim(0), x.dim(1) / max(product(block), 1)};
  Value columns = reshape(x, join({planes, place.shape()}));
  Value zeros =
      node.graph.full({x.dtype(), join({planes, {product(image)}})}, 0);
  return reshape(scatter(zeros, 2, expand(place, columns.shape()), columns,
                         ReduceKind::Sum),
                 join({planes, image}));
}

} // namespace

std::vector<Handler> transposedWindowHandlers() {
  return {{"Col2Im", col2im}, {"ConvTranspose", convTranspose}};
}

} // namespace rlx::importer
