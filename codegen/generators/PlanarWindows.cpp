// Convs and pools that stay channels-first. That suits a conv with few outputs
// to a group, and a window whose neighbours have no use for another layout.

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/generators/Generators.h"
#include "codegen/generators/Planes.h"
#include "ir/Fail.h"

namespace rlx {
namespace {

/// A register tile has at most so many outputs, and so many vectors of pixels.
constexpr int64_t maxTileOutputs = 4, maxTileVectors = 8;

/// How many taps of the window at `at` count toward a mean.
Val countTaps(Emitter &e, const Planes &planes, const Bindings &at,
              bool countsPadding) {
  const Window &window = planes.window;
  Val count = literal(e, 1, planes.dtype);
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    // Only the distances from the ends of the first lane need integers.
    Dim position = at.of(planes.pixel[axis + 2]), first = position;
    Val ahead = count.like(0);
    int64_t stride = window.strides[axis], taps = window.kernel[axis];
    if (e.varies(position)) {
      first = position - Emitter::lane();
      ahead =
          convert(e.index(Emitter::lane()), DType::I64, planes.dtype) * stride;
    }
    Dim start = first * stride - window.padBefore[axis];
    auto tapsBefore = [&](const Dim &end) {
      Val room =
          convert(e.index(end - start), DType::I64, planes.dtype) - ahead;
      room = choose(room < 0, room.like(0), room);
      return choose(taps < room, room.like(taps), room);
    };
    Dim size = planes.formula.extentOf(planes.source[axis + 2]);
    count = count * (countsPadding ? tapsBefore(size + window.padAfter[axis])
                                   : tapsBefore(size) - tapsBefore(0));
  }
  return count;
}

} // namespace

template <>
void generate(Kernel &kernel, ConvOp op) {
  if (op.getChannelsLast() || dtypeOf(op) != dtypeOf(op.getInput()))
    invalid("rlx.conv has no generator for this layout and these types; run "
            "the passes of rlx-plan first");
  Shape shape = shapeOf(op.getWeights());
  int64_t outputs = shape[0].value() / op.getGroups();
  int64_t height = evenPart(outputs, maxTileOutputs);
  int64_t vectors = std::min(
      maxTileVectors, (kernel.target.vectorRegisters - 1) / (height + 1));
  Planes planes(kernel, op.getWindow(), shape[1].value(), vectors, 0);
  Nest filter = kernel.formula.variables(shape);
  const Element *weights = kernel.formula.element(op.getWeights(), filter);
  Nest steps(filter.begin() + 1, filter.end());
  Microkernel microkernel(kernel.target, planes.dtype, vectors * kernel.width);

  auto emit = [&](const Planes::Tile &pixels, const Shape &features) {
    Site &site = pixels.site;
    RegisterTile tile(site.e, microkernel, height, pixels.columns);
    site.loops(steps, {}, tile.sums, [&](const Bindings &step) {
      auto index =
          llvm::map_to_vector(steps, [&](auto &i) { return step.of(i); });
      tile.step(
          [&](size_t i, int64_t) {
            return site.value(weights, step.with(filter[0], features[i]));
          },
          [&](int64_t, const Lanes &lanes) {
            return planes.load(pixels, index[0], llvm::ArrayRef(index).slice(1),
                               lanes);
          });
    });
    tile.interleaveSums([&](size_t i, const Lanes &lanes, Val sum) {
      Bindings at = pixels.at.with(planes.pixel[1], features[i]);
      site.finish(planes.store, at.with(planes.pixel.back(), lanes), sum);
    });
  };
  planes.forEachTile(product(shape) / op.getGroups(), [&](auto &pixels) {
    pixels.site.e.loop(0, ceilDiv(Dim(outputs), height), [&](const Dim &block) {
      Shape features;
      for (int64_t i : llvm::seq(height))
        features.push_back(pixels.at.of(planes.pixel[1]) * outputs +
                           min(block * height + i, outputs - 1));
      emit(pixels, features);
    });
  });
}

void generatePlanarPool(Kernel &kernel, PoolOp op) {
  Window window = op.getWindow();
  if (*llvm::max_element(window.dilations) > 1 || dtypeOf(op) != DType::F32)
    invalid("this pool must be channels-last; run rlx-channels-last first");
  ReduceKind kind =
      op.getKind() == PoolKind::Max ? ReduceKind::Max : ReduceKind::Mean;
  Shape sizes(window.kernel.begin(), window.kernel.end());
  Planes planes(kernel, window, 1, maxTileVectors,
                identityOf(kind, DType::F32));
  Nest taps = kernel.formula.variables(sizes);
  planes.forEachTile(product(sizes), [&](const Planes::Tile &pixels) {
    Site &site = pixels.site;
    Vals sums(pixels.columns.size(), identityOf(site.e, kind, planes.dtype));
    site.loops(taps, {}, sums, [&](const Bindings &at) {
      auto tap = llvm::map_to_vector(taps, [&](auto &i) { return at.of(i); });
      for (auto [sum, lanes] : llvm::zip(sums, pixels.columns))
        sum = compute(foldOf(kind), planes.dtype,
                      {sum, planes.load(pixels, 0, tap, lanes)});
    });
    for (auto [sum, lanes] : llvm::zip(sums, pixels.columns)) {
      Bindings at = pixels.at.with(planes.pixel.back(), lanes);
      if (kind == ReduceKind::Mean)
        sum = sum / countTaps(site.e, planes, at, op.getCountIncludePad());
      site.finish(planes.store, at, sum);
    }
  });
}

} // namespace rlx
