// Pools, and convs of small groups, channels-last. The lanes hold channels. A
// tile is a few neighbouring pixels of one row, which share the inputs they
// load. Rows of the window that fall in the padding are skipped by the loop
// bounds; only the tiles at the ends of a row test their columns.

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/emitter/Sums.h"
#include "codegen/generators/Generators.h"
#include "ir/Fail.h"

namespace rlx {
namespace {

/// So many independent sums hide the latency of a multiply-add.
constexpr int64_t maxTilePixels = 8;
/// A wider window has too many weights for the registers, and is walked by a
/// loop, one column at a time.
constexpr int64_t maxUnrolledColumns = 7;
/// So many tiles at one end of a row are each emitted for their own position,
/// where their tests fold away. More would cost too much code.
constexpr int64_t maxUnrolledTiles = 2;
/// The window's rows stay in cache for so many vectors of channels.
constexpr int64_t vectorsPerTask = 32;
/// In vector operations, for one result.
constexpr int64_t epilogueCost = 4;
/// A wider stride would flood the cache with prefetched lines that it skips.
constexpr int64_t maxPrefetchedStride = 2;

class SlidingWindow {
public:
  SlidingWindow(Kernel &kernel, Window sliding, ReduceKind kind)
      : kernel(kernel), formula(kernel.formula), window(std::move(sliding)),
        kind(kind), last(window.rank() - 1) {
    mlir::Value operand = formula.anchor()->getOperand(0);
    mlir::Value result = formula.anchor()->getResult(0);
    dtype = widened(dtypeOf(result));
    Shape inputShape = shapeOf(operand), outputShape = shapeOf(result);
    image = formula.variable(inputShape.front());
    channel = formula.variable(inputShape.back());
    sizes.assign(inputShape.begin() + 1, inputShape.end() - 1);
    positions.assign(outputShape.begin() + 1, outputShape.end() - 1);
    source = formula.variables(sizes);
    pixel = formula.variables(positions);
    input = formula.element(operand, wrap(source));
    checkedInput =
        formula.element(operand, wrap(source), {{source.back(), sizes.back()}});
    store = formula.store(wrap(pixel));
    unrolled =
        window.kernel[last] <= maxUnrolledColumns ? window.kernel[last] : 1;
  }

  void useWeights(mlir::Value panels) {
    weightIndex = formula.variables(shapeOf(panels));
    if (formula.extentOf(weightIndex.back()) != kernel.width)
      invalid("the weights were packed for another CPU");
    weights = formula.element(panels, weightIndex);
    together = (shapeOf(panels)[1] / product(kernelShape())).value();
  }

  void generate() {
    Dim vectors = ceilDiv(formula.extentOf(channel), kernel.width);
    Dim groups = ceilDiv(vectors, vectorsPerTask);
    Dim perGroup = ceilDiv(vectors, max(groups, 1));
    Nest outer{image};
    outer.insert(outer.end(), pixel.begin(), pixel.end() - 1);
    Grid grid{formula.extentsOf(outer),
              positions.back() * perGroup *
                  (product(kernelShape()) * together + epilogueCost)};
    grid.counts.push_back(groups);
    kernel.addStage(grid, [&](Task &task) {
      Dim first = task.index.back() * perGroup;
      emitRegion(
          task, task.at(outer),
          {first, groups == 1 ? vectors : min(first + perGroup, vectors)});
    });
  }

  bool countsPadding = false;

private:
  /// Emits some `vectors` of channels for one row of pixels.
  void emitRegion(Site &site, const Bindings &row, const Span &vectors) {
    Emitter &e = site.e;
    forEachTile(e, [&](const Tile &tile) {
      e.loop(vectors.begin, vectors.end, [&](const Dim &vector) {
        e.block(vector, e.width(), formula.extentOf(channel), [&](auto lanes) {
          readAhead(site, row.with(channel, lanes[0]), tile, lanes[0]);
          emitTile(site, row.with(channel, lanes[0]), tile, lanes[0]);
        });
      });
    });
  }

  struct Tile {
    Dim first;
    int64_t pixels;
    /// Whether it may read padding, or hang over the end of the row.
    bool checked;
  };

  Shape wrap(Shape spatial) const {
    spatial.insert(spatial.begin(), image);
    spatial.push_back(channel);
    return spatial;
  }

  Shape kernelShape() const {
    return {window.kernel.begin(), window.kernel.end()};
  }

  /// The input position under a tap of the window at `position`.
  Dim under(size_t axis, const Dim &position, const Dim &tap) const {
    return position * window.strides[axis] + tap * window.dilations[axis] -
           window.padBefore[axis];
  }

  /// How many taps of the window at `position` lie before input position `end`.
  Dim tapsBefore(size_t axis, const Dim &position, const Dim &end) const {
    Dim taps = ceilDiv(end - under(axis, position, 0), window.dilations[axis]);
    return min(max(taps, 0), window.kernel[axis]);
  }

  void forEachTile(Emitter &e, llvm::function_ref<void(const Tile &)> body) {
    Dim length = positions.back();
    // Beside the sums live a row of weights, an input and its product.
    int64_t pixels =
        std::min(maxTilePixels, kernel.target.vectorRegisters - unrolled - 2);
    if (length.isConstant())
      pixels = ceilDiv(length, ceilDiv(length, pixels)).value();
    Dim tiles = ceilDiv(length, pixels);
    int64_t stride = window.strides[last];
    // The tiles from `begin` up to `end` lie wholly inside the input.
    Dim inside =
        (sizes.back() + window.padBefore[last] - window.span(last)) / stride +
        1;
    Dim begin = min(ceilDiv(window.padBefore[last], stride * pixels), tiles);
    Dim end = max(min(inside, length) / pixels, begin);
    if (!begin.isConstant() || !end.isConstant() || !length.isConstant())
      return e.loop(0, tiles, [&](const Dim &tile) {
        e.branch(
            {{tile - begin, end - begin}},
            [&] { body({tile * pixels, pixels, false}); },
            [&] { body({tile * pixels, pixels, true}); });
      });

    auto border = [&](const Dim &from, const Dim &to) {
      if ((to - from).value() > maxUnrolledTiles)
        return e.loop(from, to, [&](const Dim &tile) {
          body({tile * pixels, pixels, true});
        });
      for (Dim first = from * pixels; first != to * pixels;
           first = first + pixels)
        body({first, min(length - first, pixels).value(), true});
    };
    border(0, begin);
    e.loop(begin, end,
           [&](const Dim &tile) { body({tile * pixels, pixels, false}); });
    border(end, tiles);
  }

  /// A tile walks down its pixels' channels, which a CPU's own prefetcher
  /// cannot follow. So the tiles of a row fetch, in order, what is new to the
  /// next.
  void readAhead(Site &site, const Bindings &row, const Tile &tile,
                 const Lanes &lanes) const {
    if (window.rank() != 2)
      return;
    const Element *load = input;
    while (load->kind == Element::Apply)
      load = load->operands[0];
    Dim channels = formula.extentOf(channel);
    Dim next = row.of(pixel[0]) + 1;
    Bindings start = row.with(
        {channel, pixel[0], pixel[1], source[0], source[1]},
        {0, next, 0,
         under(0, next, window.kernel[0] - 1) - window.strides[0] + 1, 0});
    auto fetch = [&](const Element *access, const Shape &image, int64_t share) {
      auto size = int64_t(byteSize(access->dtype));
      if (!kernel.outgrowsCache(product(image) * channels * size))
        return;
      Dim first = start.of(access->index) +
                  (tile.first * channels + lanes.begin * tile.pixels) * share;
      for (int64_t i = 0; i < tile.pixels * kernel.width * share;
           i += kernel.target.cacheLineBytes / size)
        site.bufferOf(access).prefetch(first + i);
    };
    if (load->kind == Element::Load &&
        *llvm::max_element(window.strides) <= maxPrefetchedStride)
      fetch(load, sizes, window.strides[0] * window.strides[1]);
    fetch(store, positions, 1);
  }

  void emitTile(Site &site, const Bindings &row, const Tile &tile,
                const Lanes &lanes) {
    Emitter &e = site.e;
    Folds folds(identityOf(e, kind, dtype), tile.pixels,
                kind == ReduceKind::Mean, product(kernelShape()));
    forEachTap(e, row, {}, folds,
               [&](const Bindings &at, const Shape &tap, Vals &sums) {
                 forEachInGroup(e, sums, [&](const Dim &member) {
                   accumulate(site, at, tile, lanes, tap, member, sums);
                 });
               });
    Vals sums = folds.results();
    e.interleave(sums.size(), [&](size_t i) {
      Dim position = tile.first + int64_t(i);
      Bindings at = row.with(pixel.back(), position);
      Bounds exists;
      if (tile.checked)
        exists.push_back({position, positions.back()});
      e.branch(exists, [&] {
        Val sum = sums[i];
        if (kind == ReduceKind::Mean)
          sum = sum / convert(e.index(divisor(e, at)), DType::I64, dtype);
        site.finish(store, at, sum);
      });
    });
  }

  /// Loops over the window, as far as it is not unrolled.
  void
  forEachTap(Emitter &e, const Bindings &at, Shape tap, Folds &folds,
             llvm::function_ref<void(const Bindings &, const Shape &, Vals &)>
                 body) const {
    size_t axis = tap.size();
    tap.emplace_back();
    if (axis == last)
      return folds.loop(0, window.kernel[last] / unrolled,
                        [&](const Dim &i, Vals &sums) {
                          tap.back() = i;
                          body(at, tap, sums);
                        });
    Dim position = at.of(pixel[axis]);
    e.loop(tapsBefore(axis, position, 0),
           tapsBefore(axis, position, sizes[axis]), folds.totals,
           [&](const Dim &i) {
             tap.back() = i;
             forEachTap(e, at.with(source[axis], under(axis, position, i)), tap,
                        folds, body);
           });
  }

  /// A shuffle takes its lanes as constants, and a broadcast any address.
  void forEachInGroup(Emitter &e, Vals &sums,
                      llvm::function_ref<void(const Dim &)> body) const {
    if (together == e.width())
      return e.loop(0, together, sums, body);
    for (int64_t member : llvm::seq(together))
      body(member);
  }

  /// As `read`, but each lane has the channel that is `member` of its group.
  Val readMember(Site &site, const Bindings &row, const Tile &tile,
                 const Dim &column, const Lanes &lanes,
                 const Dim &member) const {
    if (together == site.e.width())
      return read(site, row.with(channel, lanes.begin + member), tile, column);
    Val x = read(site, row, tile, column);
    if (!x || together == 1)
      return x;
    llvm::SmallVector<int64_t> from;
    for (int64_t lane : llvm::seq(site.e.width()))
      from.push_back(lane / together * together + member.value());
    return site.e.pick(x, from);
  }

  /// The input in one column. In the padding that is what changes no sum, or
  /// null if the column is known to lie there.
  Val read(Site &site, const Bindings &row, const Tile &tile,
           const Dim &column) const {
    Bounds inside;
    if (tile.checked)
      inside.push_back({column, sizes.back()});
    if (!Emitter::prune(inside))
      return {};
    return site.valueOr(inside.empty() ? input : checkedInput,
                        row.with(source.back(), column), inside,
                        identityOf(kind, dtype));
  }

  /// Adds `unrolled` columns of the window, from `tap` on, to each sum.
  void accumulate(Site &site, const Bindings &at, const Tile &tile,
                  const Lanes &lanes, const Shape &tap, const Dim &member,
                  Vals &sums) const {
    Emitter &e = site.e;
    Vals factors;
    for (int64_t i = 0; weights && i < unrolled; ++i)
      factors.push_back(site.value(
          weights,
          at.with(weightIndex[0], lanes.begin / e.width())
              .with(weightIndex[1],
                    (linearize(tap, kernelShape()) + i) * together + member)
              .with(weightIndex[2], Lanes{0, e.width()})));

    // Each input is loaded once, for all the pixels and taps that it is under.
    std::map<int64_t, std::vector<std::pair<int64_t, int64_t>>> readers;
    for (int64_t p = 0; p < tile.pixels; ++p)
      for (int64_t i = 0; i < unrolled; ++i)
        readers[p * window.strides[last] + i * window.dilations[last]]
            .emplace_back(p, i);
    for (const auto &[offset, uses] : readers) {
      Val x = readMember(site, at, tile,
                         under(last, tile.first, tap.back()) + offset, lanes,
                         member);
      if (!x)
        continue;
      for (auto [p, i] : uses)
        sums[p] = weights ? multiplyAdd(x, factors[i], sums[p])
                          : compute(foldOf(kind), dtype, {sums[p], x});
    }
  }

  Dim divisor(Emitter &e, const Bindings &at) const {
    Dim count = 1;
    for (size_t axis = 0; axis <= last; ++axis) {
      Dim position = at.of(pixel[axis]);
      count =
          count * e.let(countsPadding
                            ? tapsBefore(axis, position,
                                         sizes[axis] + window.padAfter[axis])
                            : tapsBefore(axis, position, sizes[axis]) -
                                  tapsBefore(axis, position, 0));
    }
    return count;
  }

  Kernel &kernel;
  Formula &formula;
  Window window;
  ReduceKind kind;
  size_t last;
  DType dtype;
  int64_t unrolled;
  /// The channels in a group of a conv.
  int64_t together = 1;
  Shape sizes, positions;
  Dim image, channel;
  Nest source, pixel, weightIndex;
  const Element *input, *checkedInput, *store, *weights = nullptr;
};

} // namespace

template <>
void generate(Kernel &kernel, DepthwiseConvOp op) {
  SlidingWindow window(kernel, op.getWindow(), ReduceKind::Sum);
  window.useWeights(op.getPanels());
  window.generate();
}

template <>
void generate(Kernel &kernel, PoolOp op) {
  if (!op.getChannelsLast())
    return generatePlanarPool(kernel, op);
  SlidingWindow window(kernel, op.getWindow(),
                       op.getKind() == PoolKind::Max ? ReduceKind::Max
                                                     : ReduceKind::Mean);
  window.countsPadding = op.getCountIncludePad();
  window.generate();
}

} // namespace rlx
