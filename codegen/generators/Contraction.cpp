// Matmul, and conv as the matmul of a patch matrix. A tile of the result stays
// in registers for the whole sum, and the fused ops run on it before the store.
// The left operand is read where it lies, one broadcast element at a time.
//
// The right operand's panels are taken in blocks that fit in L2. A task is one
// tile of rows against one block, so those rows stay in L1.

#include "codegen/generators/Generators.h"
#include "codegen/generators/ReadAhead.h"
#include "codegen/generators/Taps.h"

#include <numeric>

namespace rlx {
namespace {

/// Innermost loops with at most so many steps in all, such as those over a 3x3
/// window, would cost as much as their bodies. They are unrolled.
constexpr int64_t maxUnrolledSteps = 9;

/// The rounding error of a float sum grows with its length, so a long one is
/// made of partial sums. Shorter parts than the least would slow it down.
constexpr int64_t leastPartSteps = 128, mostPartSteps = 256, longSumSteps = 512;

/// A block of panels shares L2 with the next block and with the rows.
constexpr int64_t blocksInL2 = 4;

/// One row is bound by memory, and by the latency of its sums. So many side by
/// side keep both busy.
constexpr int64_t vectorsForOneRow = 8;

/// For more rows of floats, unpacking quantized weights ahead pays.
constexpr int64_t mostRowsOnWords = 16;

/// The loops of the sum for one register tile.
class TileSum {
public:
  TileSum(Site &site, const PackedProduct &product, const Shape &rows,
          Columns columns, const Prefetch &ahead)
      : site(site), p(product), rows(rows), columns(columns), ahead(ahead) {}

  RegisterTile overSteps(const Bindings &outer) const {
    RegisterTile tile = zeros(p.microkernel);
    walk(tile, p.steps, outer, [&](auto &step, size_t i, int64_t part) {
      return p.microkernel.loadLeft(site, p.lhs, step.with(p.row, rows[i]),
                                    p.inStep, part);
    });
    return tile;
  }

  RegisterTile overTaps(const Taps &taps, const Bindings &outer) const {
    RegisterTile tile = zeros(p.microkernel);
    taps.forEach(site, outer, rows, tile.sums, [&](auto &tap, Taps::Left left) {
      walk(tile, taps.channels(), tap, left);
    });
    return tile;
  }

  /// For quantized weights, whose scales apply to the sum of each block.
  RegisterTile overBlocks(const Microkernel &ofFloats,
                          const Bindings &outer) const {
    RegisterTile tile = zeros(ofFloats);
    site.loops(p.blocks, outer, tile.sums, [&](const Bindings &block) {
      ahead.emitForBlock(site, block);
      tile.addScaled(
          overSteps(block),
          [&](const Lanes &lanes) { return load(p.scales[0], block, lanes); },
          [&](size_t i, size_t operand) {
            return site.value(p.scales[operand], block.with(p.row, rows[i]));
          });
    });
    return tile;
  }

private:
  RegisterTile zeros(const Microkernel &microkernel) const {
    return {site.e, microkernel, rows.size(), columns};
  }

  Val load(const Element *packed, const Bindings &at,
           const Lanes &lanes) const {
    return p.microkernel.loadRight(site, packed, p.inPanels, at, lanes);
  }

  void step(RegisterTile &tile, const Bindings &at, Taps::Left left) const {
    tile.step([&](size_t i, int64_t part) { return left(at, i, part); },
              [&](int64_t panelRow, const Lanes &lanes) {
                return load(p.rhs, at.with(p.panelRow, panelRow), lanes);
              });
    ahead.emit(site, at);
  }

  /// Takes a step at each point of `nest`.
  void walk(RegisterTile &tile, Nest nest, const Bindings &outer,
            Taps::Left left) const {
    if (int64_t most = p.microkernel.stepsInShorts())
      return walkInParts(
          tile, nest, std::gcd(p.formula.extentOf(nest.back()).value(), most),
          outer, left);
    Nest unrolled;
    int64_t count = 1;
    for (; !nest.empty(); nest.pop_back()) {
      Dim extent = p.formula.extentOf(nest.back());
      if (!extent.isConstant() ||
          extent.value() * count * p.microkernel.leftParts > maxUnrolledSteps)
        break;
      count *= extent.value();
      unrolled.insert(unrolled.begin(), nest.back());
    }
    if (int64_t length = count == 1 ? partLength(nest) : 0)
      return walkInParts(tile, nest, length, outer, left);
    Shape extents = p.formula.extentsOf(unrolled);
    site.loops(nest, outer, tile.sums, [&](const Bindings &at) {
      for (int64_t i = 0; i < count; ++i)
        step(tile, at.with(unrolled, delinearize(i, extents)), left);
    });
  }

  /// Zero if the sum is to be made in one piece.
  int64_t partLength(const Nest &nest) const {
    if (nest.empty() || !isFloat(p.microkernel.sumType) || !p.scales.empty() ||
        !(p.depth - longSumSteps).isNonNegative())
      return 0;
    Dim extent = p.formula.extentOf(nest.back());
    for (int64_t length = mostPartSteps; length >= leastPartSteps; --length)
      if (extent % length == 0)
        return length;
    return 0;
  }

  void walkInParts(RegisterTile &tile, Nest nest, int64_t length,
                   const Bindings &outer, Taps::Left left) const {
    Dim inner = nest.back(), parts = p.formula.extentOf(inner) / length;
    nest.pop_back();
    site.loops(nest, outer, tile.sums, [&](const Bindings &at) {
      site.e.loop(0, parts, tile.sums, [&](const Dim &number) {
        RegisterTile part = zeros(p.microkernel);
        site.e.loop(0, length, part.sums, [&](const Dim &i) {
          step(part, at.with(inner, number * length + i), left);
        });
        if (p.microkernel.stepsInShorts())
          part.widen();
        tile.add(part);
      });
    });
  }

  Site &site;
  const PackedProduct &p;
  const Shape &rows;
  Columns columns;
  const Prefetch &ahead;
};

class Contraction {
public:
  Contraction(Kernel &kernel, mlir::Operation *op)
      : kernel(kernel), p(kernel, op), taps(Taps::of(p)), readAhead(p, op) {}

  void generate() {
    auto [one, several] = oneOrSeveral(p.rows);
    if (p.scales.size() == 1) {
      Dim many = min(max(p.rows - mostRowsOnWords, 0), 1);
      if (many != 0)
        addUnpackingStage(kernel, p, many);
      several = several - many;
    }
    if (several != 0)
      addTileStage(several);
    if (one != 0)
      addOneRowStage(one);
  }

private:
  /// Emits `rows` of one batch, for some `panels`.
  void emitRegion(Site &site, const Bindings &batch, const Shape &rows,
                  const Span &panels,
                  llvm::function_ref<Prefetch(const Dim &panel)> ahead) const {
    site.e.loop(panels.begin, panels.end, [&](const Dim &panel) {
      Prefetch prefetch = ahead(panel);
      site.e.block(panel, p.microkernel.panelWidth, p.columns,
                   [&](Columns columns) {
                     emitTile(site, batch, rows, columns, prefetch);
                   });
    });
  }

  void emitTile(Site &site, const Bindings &batch, const Shape &rows,
                Columns columns, const Prefetch &ahead) const {
    readAhead.fetchForEpilogue(site, batch, rows, columns);
    TileSum sum(site, p, rows, columns, ahead);
    Microkernel ofFloats(kernel.target, DType::F32, p.microkernel.panelWidth);
    RegisterTile tile = !p.scales.empty() ? sum.overBlocks(ofFloats, batch)
                        : taps            ? sum.overTaps(*taps, batch)
                                          : sum.overSteps(batch);
    tile.interleaveSums([&](size_t i, const Lanes &lanes, Val total) {
      site.finish(p.store, batch.with(p.row, rows[i]).with(p.column, lanes),
                  total);
    });
  }

  /// Blocks of about one size, each small enough for its share of L2.
  Dim panelsPerBlock() const {
    Dim most =
        max(kernel.target.l2Bytes / blocksInL2 / max(p.panelBytes(), 1), 1);
    return ceilDiv(p.panels, max(ceilDiv(p.panels, most), 1));
  }

  /// Whether the batches of the result lie inside its rows, and the right
  /// operands of all of them fit in L2 together.
  bool batchesInterleave() const {
    if (p.batch.empty())
      return false;
    const Dim &inner = p.batch.back(), &address = p.store->index;
    Dim stride = Bindings().with(inner, inner + 1).of(address) - address;
    Dim batches = product(p.formula.extentsOf(p.batch));
    return stride == p.columns &&
           !kernel.outgrowsCache(batches * p.panels * p.panelBytes());
  }

  /// Tiles have one of two heights, which differ by one, so that none is left
  /// with too few rows to hide the latency of its sums.
  void addTileStage(const Dim &enabled) {
    int64_t height = p.microkernel.tileRows();
    Dim tiles = ceilDiv(p.rows, height);
    if (p.rows.isConstant())
      height = ceilDiv(p.rows, tiles).value();
    Dim tall = max(p.rows - (height - 1) * tiles, 0);
    Dim perBlock = panelsPerBlock();
    Grid grid{p.formula.extentsOf(p.batch),
              perBlock * p.depth * height * p.microkernel.vectors()};
    llvm::append_values(grid.counts, ceilDiv(p.panels, max(perBlock, 1)),
                        tiles * enabled);
    // The groups of a conv share cache lines, so they take each tile in turn.
    bool tileFirst = batchesInterleave();
    if (tileFirst)
      std::ranges::rotate(grid.counts, grid.counts.end() - 1);

    kernel.addStage(grid, [&](Task &task) {
      Emitter &e = task.e;
      if (tileFirst)
        std::ranges::rotate(task.index, task.index.begin() + 1);
      Bindings batch = task.at(p.batch);
      Dim tile = task.index.back(), size = e.let(perBlock);
      Dim firstPanel = task.index.end()[-2] * size;
      Dim firstRow = e.let(tile * (height - 1) + min(tile, e.let(tall)));
      auto ahead = [&](const Dim &panel) -> Prefetch {
        if (perBlock != p.panels && p.rhs->kind == Element::Load)
          return readAhead.nextBlock(e, firstPanel, size, panel, tile, tiles);
        if (p.batch.empty() || tileFirst)
          return readAhead.nextRows(e, batch, firstRow + height, height, panel);
        return {};
      };
      auto emit = [&](int64_t count, bool mayOverhang) {
        Shape rows;
        for (int64_t i = 0; i < count; ++i)
          rows.push_back(mayOverhang ? e.let(min(firstRow + i, p.rows - 1))
                                     : firstRow + i);
        emitRegion(task, batch, rows,
                   {firstPanel, min(firstPanel + size, p.panels)}, ahead);
      };
      if (tall == tiles)
        return emit(height, false);
      // With very few rows, a tile repeats the last one.
      e.branch(
          {{tile, tall}}, [&] { emit(height, false); },
          [&] { emit(height - 1, !p.rows.isConstant()); });
    });
  }

  void addOneRowStage(const Dim &enabled) {
    int64_t size =
        std::max<int64_t>(vectorsForOneRow / p.microkernel.vectors(), 1) *
        p.microkernel.panelWidth;
    constexpr int64_t loadAndMultiply = 2;
    Grid grid{p.formula.extentsOf(p.batch),
              loadAndMultiply * vectorsForOneRow * p.depth};
    grid.counts.push_back(ceilDiv(p.columns, size) * enabled);
    kernel.addStage(grid, [&](Task &task) {
      task.e.block(task.index.back(), size, p.columns, [&](Columns columns) {
        emitTile(task, task.at(p.batch), {0}, columns,
                 readAhead.nextColumns(task.index.back(), size));
      });
    });
  }

  Kernel &kernel;
  PackedProduct p;
  std::optional<Taps> taps;
  ReadAhead readAhead;
};

} // namespace

template <>
void generate(Kernel &kernel, PackedMatmulOp op) {
  if (shapeOf(op.getPanels()).back() == 1)
    return generateDotProducts(kernel, op);
  Contraction(kernel, op).generate();
}

template <>
void generate(Kernel &kernel, WordMatmulOp op) {
  Contraction(kernel, op).generate();
}

} // namespace rlx
