// A thread transforms a block of image tiles into its scratch memory. Each task
// then multiplies them, point by point, with one panel of the weights, and
// transforms the products back. One or two axes are transformed.

#include "codegen/generators/Generators.h"
#include "codegen/generators/ReadAhead.h"
#include "codegen/generators/WinogradTransforms.h"

namespace rlx {
namespace {

/// Enough tiles to hide the time that a panel takes to arrive from memory.
constexpr int64_t tilesPerBlock = 30;

/// A register tile that is lower than it could be is slower. One is chosen only
/// if it saves this share of the rows, and keeps that share of the height.
constexpr double leastRowsSaved = 0.05, leastHeight = 2.0 / 3;

/// The rows of a register tile, of `most` at most, for so many image tiles.
int64_t chooseHeight(const Dim &tiles, int64_t most) {
  if (!tiles.isConstant())
    return most;
  auto padded = [&](int64_t rows) {
    return double(llvm::alignTo(tiles.value(), rows));
  };
  int64_t best = most;
  for (int64_t rows = most - 1; double(rows) >= leastHeight * double(most);
       --rows)
    if (padded(best) - padded(rows) > leastRowsSaved * padded(best))
      best = rows;
  return best;
}

/// One spatial axis of the conv, with the points that a stage uses.
struct Axis : WinogradAxis {
  /// As the weights were transformed.
  WinogradAxis packed;
  int64_t dilation;
  Dim padding, inputs, outputs;

  /// From one output of a tile to the next. So many tiles interleave.
  int64_t gap() const { return isTransformed() ? dilation : 1; }
  Dim tiles() const { return ceilDiv(outputs, tile * gap()) * gap(); }
  Dim firstOutput(const Dim &number) const {
    return number / gap() * tile * gap() + number % gap();
  }
  bool overhangs() const { return outputs % (tile * gap()) != 0; }
  /// The position of one of the inputs that a tile's segment transforms.
  Dim input(const Dim &first, const Dim &segment, const Dim &number) const {
    return first * stride +
           (firstTap(segment) + number * spacing()) * dilation - padding;
  }
};

std::vector<Axis> axesOf(WinogradConvOp op, bool withFewestPoints) {
  Window window = op.getWindow();
  std::vector<Axis> axes;
  for (auto [i, packed] : llvm::enumerate(WinogradForm::of(op).axes))
    axes.push_back({withFewestPoints ? packed.withFewestPoints() : packed,
                    packed, window.dilations[i], window.padBefore[i],
                    shapeOf(op.getInput())[i + 1], shapeOf(op)[i + 1]});
  return axes;
}

class WinogradConv {
public:
  WinogradConv(Kernel &kernel, WinogradConvOp op, bool withFewestPoints)
      : kernel(kernel), formula(kernel.formula),
        axes(axesOf(op, withFewestPoints)),
        source(formula.variables(shapeOf(op.getInput()))),
        pixel(formula.variables(shapeOf(op))),
        weightIndex(formula.variables(shapeOf(op.getPanels()))),
        input(formula.element(op.getInput(), source, insideImage(source))),
        weights(formula.element(op.getPanels(), weightIndex)),
        store(formula.store(pixel)), image{shapeOf(op)[0]},
        microkernel(Microkernel::of(kernel.target, op)),
        panelWidth(microkernel.panelWidth),
        panels(formula.extentOf(weightIndex[1]).value()),
        depth(formula.extentOf(weightIndex[2]).value()) {
    for (auto [i, axis] : llvm::enumerate(axes)) {
      image.push_back(axis.tiles());
      segments.emplace_back(axis.segments());
      points *= axis.points;
      if (axis.isTransformed())
        transformed.push_back(i);
    }
    channels = depth / product(segments).value();
    groups = formula.extentOf(source.back()).value() / channels;
    height = chooseHeight(tiles(), microkernel.tileRows());
    capacity = tilesPerBlock / height * height;
    segmentPitch = int64_t(llvm::alignTo(channels, kernel.width));
    pitch = product(segments).value() * segmentPitch;
    // One more cache line keeps the points out of one cache set.
    int64_t line = kernel.target.cacheLineBytes / int64_t(sizeof(float));
    inputPlane = capacity * pitch + line;
    productPlane = capacity * panelWidth + line;
  }

  Dim tiles() const { return product(image); }

  void addStage(const Dim &enabled) {
    Dim blocks = ceilDiv(tiles(), capacity);
    Grid grid{{blocks * enabled, groups, panels / groups},
              points * capacity * depth * microkernel.vectors(),
              points * (inputPlane + productPlane) * int64_t(sizeof(float))};
    kernel.addStage(grid, [&](Task &task) {
      Emitter &e = task.e;
      // The blocks get whole register tiles, as evenly as they can.
      auto startOf = [&](const Dim &block) {
        return block * e.let(ceilDiv(tiles(), height)) / e.let(blocks) * height;
      };
      Dim first = e.let(startOf(task.index[0])), group = task.index[1];
      Dim count = e.let(min(startOf(task.index[0] + 1), tiles()) - first);
      Span block{first, first + count};
      task.onNewGroup([&] { transformBlock(task, block, group); });
      emitRegion(task, block, group * (panels / groups) + task.index[2]);
    });
  }

  int64_t points = 1;

private:
  Buffer inputsOf(Site &site) const { return {site.scratch, DType::F32}; }
  /// These are one axis if only one is transformed.
  const Axis &down() const { return axes[transformed.front()]; }
  const Axis &across() const { return axes[transformed.back()]; }

  Bounds insideImage(const Shape &index) const {
    Bounds bounds;
    for (auto [i, axis] : llvm::enumerate(axes))
      bounds.push_back({index[i + 1], axis.inputs});
    return bounds;
  }

  /// `body` gets each tile's number in the block, and its first pixel.
  template <typename Body>
  void forEachTile(Emitter &e, const Span &block, Body body) const {
    e.loop(0, block.end - block.begin, [&](const Dim &tile) {
      Shape counts;
      for (const Dim &entry : image)
        counts.push_back(e.let(entry));
      Shape first = delinearize(block.begin + tile, counts);
      for (auto [i, entry] : llvm::enumerate(first))
        entry = e.let(i ? axes[i - 1].firstOutput(e.let(entry)) : entry);
      body(tile, first);
    });
  }

  void transformBlock(Site &site, const Span &block, const Dim &group) const {
    forEachTile(site.e, block, [&](const Dim &tile, const Shape &first) {
      site.e.loop(0, product(segments), [&](const Dim &segment) {
        transformTile(site, first, delinearize(segment, segments), group,
                      inputsOf(site).at(tile * pitch + segment * segmentPitch));
      });
    });
  }

  /// Emits one panel of the outputs, for a block that has been transformed.
  void emitRegion(Site &site, const Span &block, const Dim &panel) const {
    Emitter &e = site.e;
    Buffer products = inputsOf(site).at(points * inputPlane);
    Dim rowTiles = ceilDiv(block.end - block.begin, height);
    e.block(panel, panelWidth, formula.extentOf(pixel.back()),
            [&](Columns columns) {
              multiply(site, rowTiles, panel, columns, products);
              forEachTile(e, block, [&](const Dim &tile, const Shape &first) {
                finishTile(site, first, products.at(tile * panelWidth),
                           columns);
              });
            });
  }

  /// A vector for each point of `axis`, `stride` apart.
  static Vals loadLine(const Axis &axis, Buffer from, const Dim &first,
                       int64_t stride) {
    Vals line;
    for (int64_t i = 0; i < axis.points; ++i)
      line.push_back(from.load(first + i * stride + Emitter::lane()));
    return line;
  }

  static void storeLine(const Vals &line, Buffer to, const Dim &first,
                        int64_t stride) {
    for (auto [i, vector] : llvm::enumerate(line))
      to.store(vector, first + int64_t(i) * stride + Emitter::lane());
  }

  /// Down the columns, and then along the rows in place.
  void transformTile(Site &site, const Shape &first, const Shape &segment,
                     const Dim &group, Buffer to) const {
    Emitter &e = site.e;
    int64_t columns = points / down().points;
    e.loop(0, columns, [&](const Dim &x) {
      e.sweep(channels, [&](const Lanes &lanes) {
        Vals column;
        for (int64_t y = 0; y < down().points; ++y) {
          Shape at{first[0]}, number(axes.size());
          number[transformed.back()] = x;
          number[transformed.front()] = y;
          for (auto [i, axis] : llvm::enumerate(axes))
            at.push_back(axis.input(first[i + 1], segment[i], number[i]));
          at.emplace_back();
          Lanes inGroup{group * channels + lanes.begin, lanes.count};
          column.push_back(e.splat(site.valueOr(
              input, Bindings().with(source, at).with(source.back(), inGroup),
              insideImage(at), 0)));
        }
        storeLine(transformInput(down().packed, column), to,
                  x * inputPlane + lanes.begin, columns * inputPlane);
      });
    });
    if (columns == 1)
      return;
    e.loop(0, down().points, [&](const Dim &y) {
      e.loop(0, segmentPitch / e.width(), [&](const Dim &vector) {
        Dim start = y * columns * inputPlane + vector * e.width();
        Vals row = loadLine(across(), to, start, inputPlane);
        storeLine(transformInput(across().packed, row), to, start, inputPlane);
      });
    });
  }

  /// The number that a point of this stage has among those of the weights.
  Dim packedPoint(Dim point) const {
    Dim number, scale = 1;
    for (size_t i : llvm::reverse(transformed)) {
      const Axis &axis = axes[i];
      Dim digit = point % axis.points, isLast = digit / (axis.points - 1);
      number = number +
               (digit + isLast * (axis.packed.points - axis.points)) * scale;
      point = point / axis.points;
      scale = scale * axis.packed.points;
    }
    return number;
  }

  /// The row tiles take turns to walk over the weights that come next.
  Prefetch nextWeights(Emitter &e, const Dim &point, const Dim &panel,
                       const Dim &rowTile, const Dim &rowTiles) const {
    Dim pace = e.let(ceilDiv(panelWidth, e.let(rowTiles)));
    Dim next = e.let(packedPoint(e.let((point + 1) % points)) * panels + panel +
                     (point + 1) / points);
    return {weights, next * depth * panelWidth +
                         (rowTile * depth + weightIndex[2]) * pace};
  }

  /// `body` gets each row of a panel, and where its input lies in a tile's.
  template <typename Body>
  void forEachStep(Emitter &e, Vals &sums, Body body) const {
    int64_t run = segmentPitch == channels ? depth : channels;
    e.loop(0, depth / run, sums, [&](const Dim &segment) {
      e.loop(0, run, sums, [&](const Dim &i) {
        body(segment * run + i, segment * segmentPitch + i);
      });
    });
  }

  void multiply(Site &site, const Dim &rowTiles, const Dim &panel,
                Columns columns, Buffer products) const {
    Emitter &e = site.e;
    PanelIndex inPanels{weightIndex[1], weightIndex[3]};
    e.loop(0, points, [&](const Dim &point) {
      Dim plane = e.let(packedPoint(point));
      e.loop(0, rowTiles, [&](const Dim &rowTile) {
        Prefetch ahead = nextWeights(e, point, panel, rowTile, rowTiles);
        auto rowOf = [&](size_t i) { return rowTile * height + int64_t(i); };
        RegisterTile tile(e, microkernel, height, columns);
        forEachStep(e, tile.sums, [&](const Dim &step, const Dim &offset) {
          Bindings at = Bindings().with(weightIndex, {plane, 0, step, 0});
          tile.step(
              [&](size_t i, int64_t) {
                return microkernel.loadLeft(inputsOf(site),
                                            point * inputPlane +
                                                rowOf(i) * pitch + offset);
              },
              [&](int64_t, const Lanes &lanes) {
                return microkernel.loadRight(site, weights, inPanels, at,
                                             lanes);
              });
          ahead.emit(site, at);
        });
        tile.forEachSum([&](size_t i, const Lanes &lanes, Val sum) {
          products.store(sum, point * productPlane + rowOf(i) * panelWidth +
                                  lanes.begin % panelWidth + Emitter::lane());
        });
      });
    });
  }

  void finishTile(Site &site, const Shape &first, Buffer products,
                  Columns vectors) const {
    Emitter &e = site.e;
    int64_t rowPitch = across().points * productPlane;
    Dim rows = 1;
    if (transformed.size() > 1) {
      e.loop(0, across().points, [&](const Dim &x) {
        for (const Lanes &lanes : vectors) {
          Dim start = x * productPlane + lanes.begin % panelWidth;
          Vals column = loadLine(down(), products, start, rowPitch);
          storeLine(transformOutput(down().packed, column), products, start,
                    rowPitch);
        }
      });
      Dim left = down().outputs - first[transformed.front() + 1];
      rows = down().overhangs() ? min(ceilDiv(left, down().gap()), down().tile)
                                : down().tile;
    }
    e.loop(0, rows, [&](const Dim &y) {
      Shape start = first;
      Dim &top = start[transformed.front() + 1];
      top = top + y * down().gap();
      finishRow(site, start, products.at(y * rowPitch), vectors);
    });
  }

  void finishRow(Site &site, Shape at, Buffer products, Columns vectors) const {
    std::vector<Vals> lines;
    for (const Lanes &lanes : vectors)
      lines.push_back(transformOutput(
          across().packed, loadLine(across(), products,
                                    lanes.begin % panelWidth, productPlane)));
    at.emplace_back();
    Dim &column = at[transformed.back() + 1];
    for (int64_t x = 0; x < across().tile; ++x) {
      Bounds exists;
      if (across().overhangs() && (x > 0 || across().gap() > 1))
        exists.push_back({column, across().outputs});
      site.e.branch(exists, [&] {
        for (auto [line, lanes] : llvm::zip(lines, vectors))
          site.finish(store,
                      Bindings().with(pixel, at).with(pixel.back(), lanes),
                      line[x]);
      });
      column = column + across().gap();
    }
  }

  Kernel &kernel;
  Formula &formula;
  std::vector<Axis> axes;
  llvm::SmallVector<size_t, 2> transformed;
  Nest source, pixel, weightIndex;
  const Element *input, *weights, *store;
  /// The counts of images and of tiles along each axis; those of segments.
  Shape image, segments;
  Microkernel microkernel;
  /// `depth` counts the rows of a panel, and `channels` the inputs of a group.
  int64_t panelWidth, panels, depth, channels, groups;
  /// The image tiles in one register tile, and at most in one block.
  int64_t height, capacity;
  /// In scratch memory, from one to the next: of segments, tiles and points.
  int64_t segmentPitch, pitch, inputPlane, productPlane;
};

} // namespace

/// With few tiles the time goes to reading the weights, and fewer points read
/// less of them. Where only the run knows the image's size, it chooses.
template <>
void generate(Kernel &kernel, WinogradConvOp op) {
  WinogradConv full(kernel, op, /*withFewestPoints=*/false);
  if (full.tiles().isConstant() ||
      !kernel.outgrowsCache(bytesOf(typeOf(op.getPanels()))))
    return full.addStage(1);
  WinogradConv reduced(kernel, op, /*withFewestPoints=*/true);
  if (reduced.points == full.points)
    return full.addStage(1);
  int64_t fewTiles =
      kernel.target.rowsPerWeightRead() * full.points / reduced.points;
  Dim isSmall = min(max(fewTiles - reduced.tiles(), 0), 1);
  full.addStage(1 - isSmall);
  reduced.addStage(isSmall);
}

} // namespace rlx
