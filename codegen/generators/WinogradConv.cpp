// Winograd's F(2x2, 3x3) at the points 0, 1, -1 and infinity, and F(4x4, 3x3)
// at 0, r, -r, 1/r, -1/r and infinity, where r is the root of 2. Those round
// far less than 1 and 2. A thread transforms a block of image tiles into its
// scratch memory. Each task then multiplies them, point by point, with one
// panel of the weights, and transforms the products back.

#include "codegen/generators/Generators.h"
#include "codegen/generators/ReadAhead.h"

#include <numbers>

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

constexpr double root = std::numbers::sqrt2;

Val scaleAdd(double factor, Val x, Val y) {
  return multiplyAdd(x.like(factor), x, y);
}

/// B^T d
Vals transformInput(const Vals &d) {
  if (d.size() == 4)
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  Val even = scaleAdd(-2, d[2], d[4]), odd = scaleAdd(-2, d[1], d[3]);
  Val farEven = scaleAdd(-0.5, d[2], d[4]), farOdd = scaleAdd(-0.5, d[1], d[3]);
  return {scaleAdd(-2.5, d[2], d[0] + d[4]), scaleAdd(1 / root, odd, even),
          scaleAdd(-1 / root, odd, even),    scaleAdd(root, farOdd, farEven),
          scaleAdd(-root, farOdd, farEven),  scaleAdd(-2.5, d[3], d[1] + d[5])};
}

/// A^T m
Vals transformOutput(const Vals &m) {
  Val sum = m[1] + m[2], gap = m[1] - m[2];
  if (m.size() == 4)
    return {m[0] + sum, gap - m[3]};
  Val farSum = m[3] + m[4], farGap = m[3] - m[4];
  // The weights of the near points carry a factor of 1/2.
  return {scaleAdd(2, sum, m[0] + farSum), (gap + farGap) * root,
          scaleAdd(2, farSum, sum),
          scaleAdd(1 / root, scaleAdd(4, farGap, gap), m[5])};
}

class WinogradConv {
public:
  WinogradConv(Kernel &kernel, WinogradConvOp op)
      : kernel(kernel), formula(kernel.formula), window(op.getWindow()),
        size(op.getTile()), side(size + 2), points(side * side),
        inputShape(shapeOf(op.getInput())), outputShape(shapeOf(op)),
        panelsShape(shapeOf(op.getPanels())),
        source(formula.variables(inputShape)),
        pixel(formula.variables(outputShape)),
        weightIndex(formula.variables(panelsShape)),
        input(formula.element(
            op.getInput(), source,
            {{source[1], inputShape[1]}, {source[2], inputShape[2]}})),
        weights(formula.element(op.getPanels(), weightIndex)),
        store(formula.store(pixel)),
        image{outputShape[0], ceilDiv(outputShape[1], size),
              ceilDiv(outputShape[2], size)},
        channels(inputShape[3].value()),
        microkernel(Microkernel::of(kernel.target, op)),
        panelWidth(microkernel.panelWidth),
        height(chooseHeight(product(image), microkernel.tileRows())),
        capacity(tilesPerBlock / height * height),
        pitch(int64_t(llvm::alignTo(channels, kernel.width))) {
    // One more cache line keeps the points out of one cache set.
    int64_t line = kernel.target.cacheLineBytes / int64_t(sizeof(float));
    inputPlane = capacity * pitch + line;
    productPlane = capacity * panelWidth + line;
  }

  void generate() {
    Dim tiles = product(image), blocks = ceilDiv(tiles, capacity);
    Grid grid{{blocks, panelsShape[1]},
              points * capacity * channels * microkernel.vectors(),
              points * (inputPlane + productPlane) * int64_t(sizeof(float))};
    kernel.addStage(grid, [&](Task &task) {
      Emitter &e = task.e;
      // The blocks get whole register tiles, as evenly as they can.
      auto startOf = [&](const Dim &block) {
        return block * e.let(ceilDiv(tiles, height)) / e.let(blocks) * height;
      };
      Dim first = e.let(startOf(task.index[0]));
      Dim count = e.let(min(startOf(task.index[0] + 1), tiles) - first);
      Span block{first, first + count};
      task.onNewGroup([&] { transformBlock(task, block); });
      emitRegion(task, block, task.index[1]);
    });
  }

private:
  Buffer inputsOf(Site &site) const { return {site.scratch, DType::F32}; }

  /// `body` gets each tile's number in the block, and its image, row and
  /// column.
  template <typename Body>
  void forEachTile(Emitter &e, const Span &block, Body body) const {
    e.loop(0, block.end - block.begin, [&](const Dim &tile) {
      Shape counts, where;
      for (const Dim &entry : image)
        counts.push_back(e.let(entry));
      for (const Dim &entry : delinearize(block.begin + tile, counts))
        where.push_back(e.let(entry));
      body(tile, where);
    });
  }

  void transformBlock(Site &site, const Span &block) const {
    forEachTile(site.e, block, [&](const Dim &tile, const Shape &where) {
      transformTile(site, where, inputsOf(site).at(tile * pitch));
    });
  }

  /// Emits one panel of the outputs, for a block that has been transformed.
  void emitRegion(Site &site, const Span &block, const Dim &panel) const {
    Emitter &e = site.e;
    Buffer products = inputsOf(site).at(points * inputPlane);
    Dim rowTiles = ceilDiv(block.end - block.begin, height);
    e.block(panel, panelWidth, outputShape[3], [&](Columns columns) {
      multiply(site, rowTiles, panel, columns, products);
      forEachTile(e, block, [&](const Dim &tile, const Shape &where) {
        finishTile(site, where, products.at(tile * panelWidth), columns);
      });
    });
  }

  /// `side` vectors that lie `stride` apart.
  Vals loadLine(Buffer from, const Dim &first, int64_t stride) const {
    Vals line;
    for (int64_t i = 0; i < side; ++i)
      line.push_back(from.load(first + i * stride + Emitter::lane()));
    return line;
  }

  static void storeLine(const Vals &line, Buffer to, const Dim &first,
                        int64_t stride) {
    for (auto [i, vector] : llvm::enumerate(line))
      to.store(vector, first + int64_t(i) * stride + Emitter::lane());
  }

  /// Down the columns, and then along the rows in place.
  void transformTile(Site &site, const Shape &where, Buffer to) const {
    Emitter &e = site.e;
    e.loop(0, side, [&](const Dim &x) {
      e.sweep(channels, [&](const Lanes &lanes) {
        Vals column;
        for (int64_t y = 0; y < side; ++y) {
          Shape at{where[0], where[1] * size + y - window.padBefore[0],
                   where[2] * size + x - window.padBefore[1], 0};
          column.push_back(e.splat(site.valueOr(
              input, Bindings().with(source, at).with(source[3], lanes),
              {{at[1], inputShape[1]}, {at[2], inputShape[2]}}, 0)));
        }
        storeLine(transformInput(column), to, x * inputPlane + lanes.begin,
                  side * inputPlane);
      });
    });
    e.loop(0, side, [&](const Dim &y) {
      e.loop(0, pitch / e.width(), [&](const Dim &vector) {
        Dim first = y * side * inputPlane + vector * e.width();
        storeLine(transformInput(loadLine(to, first, inputPlane)), to, first,
                  inputPlane);
      });
    });
  }

  /// The row tiles take turns to walk over the weights that come next.
  Prefetch nextWeights(Emitter &e, const Dim &point, const Dim &panel,
                       const Dim &rowTile, const Dim &rowTiles) const {
    Dim pace = e.let(ceilDiv(panelWidth, e.let(rowTiles)));
    Dim next = e.let((point + 1) % points * panelsShape[1] + panel +
                     (point + 1) / points);
    return {weights, next * channels * panelWidth +
                         (rowTile * channels + weightIndex[2]) * pace};
  }

  void multiply(Site &site, const Dim &rowTiles, const Dim &panel,
                Columns columns, Buffer products) const {
    Emitter &e = site.e;
    PanelIndex inPanels{weightIndex[1], weightIndex[3]};
    e.loop(0, points, [&](const Dim &point) {
      e.loop(0, rowTiles, [&](const Dim &rowTile) {
        Prefetch ahead = nextWeights(e, point, panel, rowTile, rowTiles);
        auto rowOf = [&](size_t i) { return rowTile * height + int64_t(i); };
        RegisterTile tile(e, microkernel, height, columns);
        e.loop(0, channels, tile.sums, [&](const Dim &channel) {
          Bindings at = Bindings().with(weightIndex, {point, 0, channel, 0});
          tile.step(
              [&](size_t i, int64_t) {
                return microkernel.loadLeft(inputsOf(site),
                                            point * inputPlane +
                                                rowOf(i) * pitch + channel);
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

  void finishTile(Site &site, const Shape &where, Buffer products,
                  Columns vectors) const {
    Emitter &e = site.e;
    e.loop(0, side, [&](const Dim &x) {
      for (const Lanes &lanes : vectors) {
        Dim first = x * productPlane + lanes.begin % panelWidth;
        storeLine(
            transformOutput(loadLine(products, first, side * productPlane)),
            products, first, side * productPlane);
      }
    });
    Dim top = where[1] * size, left = where[2] * size;
    Dim rows =
        outputShape[1] % size == 0 ? size : min(outputShape[1] - top, size);
    e.loop(0, rows, [&](const Dim &y) {
      std::vector<Vals> lines;
      for (const Lanes &lanes : vectors)
        lines.push_back(transformOutput(loadLine(
            products, y * side * productPlane + lanes.begin % panelWidth,
            productPlane)));
      for (int64_t x = 0; x < size; ++x) {
        Bounds exists;
        if (x > 0 && outputShape[2] % size != 0)
          exists.push_back({left + x, outputShape[2]});
        Bindings at = Bindings().with(pixel, {where[0], top + y, left + x, 0});
        e.branch(exists, [&] {
          for (auto [line, lanes] : llvm::zip(lines, vectors))
            site.finish(store, at.with(pixel[3], lanes), line[x]);
        });
      }
    });
  }

  Kernel &kernel;
  Formula &formula;
  Window window;
  /// A tile's side in the output and in the input, and its transformed values.
  int64_t size, side, points;
  Shape inputShape, outputShape, panelsShape;
  Nest source, pixel, weightIndex;
  const Element *input, *weights, *store;
  /// The counts of images, and of tiles down and across each.
  Shape image;
  int64_t channels;
  Microkernel microkernel;
  int64_t panelWidth;
  /// The image tiles in one register tile, and at most in one block.
  int64_t height, capacity;
  /// In scratch memory: from one tile to the next, and one point to the next.
  int64_t pitch, inputPlane, productPlane;
};

} // namespace

template <>
void generate(Kernel &kernel, WinogradConvOp op) {
  WinogradConv(kernel, op).generate();
}

} // namespace rlx
