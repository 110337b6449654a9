// Winograd's F(2x2, 3x3) at the points 0, 1, -1 and infinity, and F(4x4, 3x3)
// at 0, r, -r, 1/r, -1/r and infinity, where r is the root of 2. Those round
// far less than 1 and 2. A thread transforms a block of image tiles into its
// scratch memory. Each task then multiplies them, point by point, with one
// panel of the weights, and transforms the products back.

#include "codegen/emitter/Conversions.h"
#include "codegen/generators/Generators.h"
#include "codegen/generators/Tile.h"

#include <numbers>

namespace rlx {
namespace {

/// Enough tiles to hide the time that a panel takes to arrive from memory.
constexpr int64_t tilesPerBlock = 30;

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
        size(op.getTile()), side(size + 2), inputShape(shapeOf(op.getInput())),
        outputShape(shapeOf(op)), panelsShape(shapeOf(op.getPanels())),
        source(formula.variables(inputShape)),
        pixel(formula.variables(outputShape)),
        weightIndex(formula.variables(panelsShape)),
        input(formula.element(
            op.getInput(), source,
            {{source[1], inputShape[1]}, {source[2], inputShape[2]}})),
        weights(formula.element(op.getPanels(), weightIndex)),
        store(formula.store(pixel)),
        grid{outputShape[0], ceilDiv(outputShape[1], size),
             ceilDiv(outputShape[2], size)},
        channels(inputShape[3].value()),
        panelWidth(kernel.widthOf(op.getPanels())) {
    Dim tiles = product(grid);
    int64_t most = kernel.target.tileRows(panelWidth / kernel.width);
    height = most;
    auto padded = [&](int64_t rows) {
      return (ceilDiv(tiles, rows) * rows).value();
    };
    if (tiles.isConstant())
      for (int64_t rows = most - 1; 3 * rows >= 2 * most; --rows)
        if (padded(rows) * 20 < padded(height) * 19)
          height = rows;
    capacity = tilesPerBlock / height * height;
    blocks = ceilDiv(tiles, capacity);
    // One more cache line keeps the points out of one cache set.
    pitch = llvm::alignTo(channels, kernel.width);
    inputPlane = capacity * pitch + 16;
    productPlane = capacity * panelWidth + 16;
  }

  void generate() {
    int64_t points = side * side;
    Work work{{blocks, panelsShape[1]},
              points * capacity * channels * panelWidth / kernel.width,
              points * (inputPlane + productPlane) * int64_t(sizeof(float))};
    kernel.addStage(work, [&](Task &task) {
      Emitter &e = task.e;
      Buffer inputs{task.scratch, DType::F32};
      Buffer products = inputs.at(points * inputPlane);
      // The blocks get whole register tiles, as evenly as they can.
      auto startOf = [&](const Dim &block) {
        return block * e.let(ceilDiv(product(grid), height)) / e.let(blocks) *
               height;
      };
      Dim first = e.let(startOf(task.index[0]));
      Dim count = e.let(min(startOf(task.index[0] + 1), product(grid)) - first);
      auto forEachTile = [&](auto body) {
        e.loop(0, count, [&](const Dim &tile) {
          Shape counts, where;
          for (const Dim &entry : grid)
            counts.push_back(e.let(entry));
          for (const Dim &entry : delinearize(first + tile, counts))
            where.push_back(e.let(entry));
          body(tile, where);
        });
      };
      task.onNewGroup([&] {
        forEachTile([&](const Dim &tile, const Shape &where) {
          transformTile(task, where, inputs.at(tile * pitch));
        });
      });
      e.block(task.index[1], panelWidth, outputShape[3], [&](auto vectors) {
        multiply(task, ceilDiv(count, height), inputs, vectors, products);
        forEachTile([&](const Dim &tile, const Shape &where) {
          finishTile(task, where, products.at(tile * panelWidth), vectors);
        });
      });
    });
  }

private:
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
  void transformTile(Task &task, const Shape &where, Buffer to) const {
    Emitter &e = task.e;
    e.loop(0, side, [&](const Dim &x) {
      e.sweep(channels, [&](const Lanes &lanes) {
        Vals column;
        for (int64_t y = 0; y < side; ++y) {
          Shape at{where[0], where[1] * size + y - window.padBefore[0],
                   where[2] * size + x - window.padBefore[1], 0};
          Val next = task.value(
              input, Bindings().with(source, at).with(source[3], lanes));
          if (input->kind != Element::Load)
            next =
                choose(e.test({{at[1], inputShape[1]}, {at[2], inputShape[2]}}),
                       next, next.like(0));
          column.push_back(e.splat(next));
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

  void multiply(Task &task, const Dim &rowTiles, Buffer inputs,
                llvm::ArrayRef<Lanes> vectors, Buffer products) const {
    Emitter &e = task.e;
    int64_t points = side * side;
    Dim panel = task.index[1];
    Dim pace = e.let(ceilDiv(panelWidth, e.let(rowTiles)));
    e.loop(0, points, [&](const Dim &point) {
      // The row tiles take turns to prefetch the weights that come next.
      Dim next = e.let((point + 1) % points * panelsShape[1] + panel +
                       (point + 1) / points) *
                 channels * panelWidth;
      e.loop(0, rowTiles, [&](const Dim &rowTile) {
        Dim row = rowTile * height;
        Vals sums(height * vectors.size(), e.splat(literal(e, 0, DType::F32)));
        e.loop(0, channels, sums, [&](const Dim &k) {
          Bindings at = Bindings().with(weightIndex, {point, panel, k, 0});
          Vals right;
          for (const Lanes &lanes : vectors)
            right.push_back(task.value(
                weights, at.with(weightIndex[3],
                                 Lanes{lanes.begin % panelWidth, e.width()})));
          auto left = [&](size_t r) {
            return inputs.load(point * inputPlane + (row + int64_t(r)) * pitch +
                               k);
          };
          addOuterProduct(sums, left, right);
          task.bufferOf(weights).prefetch(next +
                                          (rowTile * channels + k) * pace);
        });
        Val *sum = sums.begin();
        for (int64_t r = 0; r < height; ++r)
          for (const Lanes &lanes : vectors)
            products.store(*sum++,
                           point * productPlane + (row + r) * panelWidth +
                               lanes.begin % panelWidth + Emitter::lane());
      });
    });
  }

  void finishTile(Task &task, const Shape &where, Buffer products,
                  llvm::ArrayRef<Lanes> vectors) const {
    Emitter &e = task.e;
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
            task.finish(store, at.with(pixel[3], lanes), line[x]);
        });
      }
    });
  }

  Kernel &kernel;
  Formula &formula;
  Window window;
  /// A tile's side in the output, and in the input.
  int64_t size, side;
  Shape inputShape, outputShape, panelsShape;
  Nest source, pixel, weightIndex;
  const Element *input, *weights, *store;
  /// The counts of images, and of tiles down and across each.
  Shape grid;
  int64_t channels, panelWidth;
  /// The image tiles in one register tile, and at most in one block.
  int64_t height, capacity;
  Dim blocks;
  /// In scratch memory: from one tile to the next, and one point to the next.
  int64_t pitch, inputPlane, productPlane;
};

} // namespace

void generateWinogradConv(Kernel &kernel, WinogradConvOp op) {
  WinogradConv(kernel, op).generate();
}

} // namespace rlx
