// A map whose operands lie in another order than its result. Values are
// computed with their lanes on the operands' axis, and turned in square tiles.

#include "codegen/emitter/Conversions.h"
#include "codegen/generators/Generators.h"

namespace rlx {
namespace {

/// A task's tiles along the operands' rows, and along the result's. Both sides
/// then move runs of several cache lines, and a task still fits in L1.
constexpr int64_t tilesAcross = 4, tilesAlong = 4;
/// In vector operations, for one vector: a load, the shuffles and a store.
constexpr int64_t vectorCost = 8;

struct Tiles {
  Site &site;
  Bindings at;
  const Element *store;
  /// The lanes lie on the first as values are computed, and on the second as
  /// they are stored.
  Dim across, along;

  Val valueAt(const Lanes &lanes, const Dim &position) const {
    return site.value(store->operands[0],
                      at.with(across, lanes).with(along, position));
  }

  /// A whole tile that is only loaded takes so little code that all of its rows
  /// can be unrolled, and stay in registers.
  void copyTile(const Dim &firstAcross, const Dim &firstAlong) const {
    int64_t side = site.e.width();
    Vals rows;
    for (int64_t row : llvm::seq(side))
      rows.push_back(valueAt({firstAcross, side}, firstAlong + row));
    site.e.transpose(rows);
    for (int64_t row : llvm::seq(side)) {
      Bindings to = at.with(across, firstAcross + row)
                        .with(along, Lanes{firstAlong, side});
      site.bufferOf(store).store(rows[row], to.of(store->index), side);
    }
  }

  void emitTile(const Dim &acrossTile, const Dim &alongTile) const {
    Emitter &e = site.e;
    int64_t side = e.width();
    if (store->operands[0]->kind == Element::Load &&
        site.formula.extentOf(across) % side == 0 &&
        site.formula.extentOf(along) % side == 0)
      return copyTile(acrossTile * side, alongTile * side);
    Buffer tile{site.scratch, widened(store->dtype)};
    auto rowAt = [&](const Dim &row) { return row * side + Emitter::lane(); };
    auto usedOf = [&](const Dim &variable, const Dim &number) {
      Dim extent = site.formula.extentOf(variable);
      return extent % side == 0 ? side : min(extent - number * side, side);
    };
    e.block(acrossTile, side, site.formula.extentOf(across), [&](auto lanes) {
      e.loop(0, usedOf(along, alongTile), [&](const Dim &row) {
        tile.store(valueAt(lanes[0], alongTile * side + row), rowAt(row));
      });
    });
    Vals rows;
    for (int64_t row : llvm::seq(side))
      rows.push_back(tile.load(rowAt(row)));
    e.transpose(rows);
    for (int64_t row : llvm::seq(side))
      tile.store(rows[row], rowAt(row));
    e.block(alongTile, side, site.formula.extentOf(along), [&](auto lanes) {
      e.loop(0, usedOf(across, acrossTile), [&](const Dim &row) {
        Bindings to =
            at.with(across, acrossTile * side + row).with(along, lanes[0]);
        site.bufferOf(store).store(tile.load(rowAt(row)), to.of(store->index),
                                   lanes[0].count);
      });
    });
  }

  /// For `count` short rows of the result that follow each other in memory.
  void emitInterleaved(const Lanes &lanes, int64_t rowLength) const {
    Emitter &e = site.e;
    int64_t width = e.width();
    Vals columns;
    for (int64_t column : llvm::seq(rowLength))
      columns.push_back(valueAt(lanes, column));
    Dim first = at.with(across, lanes.begin).with(along, 0).of(store->index);
    for (int64_t done = 0; done < rowLength * width; done += width) {
      Dim left = lanes.count * rowLength - done;
      if (left.isConstant() && left.value() < 1)
        break;
      llvm::SmallVector<int64_t> order;
      for (int64_t element : llvm::seq(done, done + width))
        order.push_back(element % rowLength * width + element / rowLength);
      site.bufferOf(store).store(e.pick(columns, order),
                                 first + done + Emitter::lane(),
                                 left.isConstant() ? min(left, width) : left);
    }
  }
};

} // namespace

bool interleaves(const Formula &formula, const Element *store,
                 const Dim &across, const Dim &along) {
  Dim length = formula.extentOf(along);
  return length.isConstant() && length.value() <= maxShuffledVectors &&
         formula.strideOf(store, along) == Dim(1) &&
         formula.strideOf(store, across) == length;
}

void generateTransposingMap(Kernel &kernel, const Element *store,
                            const Nest &outer, const Dim &across,
                            const Dim &along) {
  Formula &formula = kernel.formula;
  int64_t side = kernel.width;
  Dim breadth = formula.extentOf(across), length = formula.extentOf(along);
  Dim acrossTiles = ceilDiv(breadth, side), alongTiles = ceilDiv(length, side);
  Grid grid{formula.extentsOf(outer)};
  if (interleaves(formula, store, across, along)) {
    int64_t perTask = tilesAcross * tilesAlong * side;
    grid.counts.push_back(ceilDiv(acrossTiles, perTask));
    grid.cost = vectorCost * length * min(acrossTiles, perTask);
    return kernel.addStage(grid, [&](Task &task) {
      Tiles tiles{task, task.at(outer), store, across, along};
      Dim first = task.index.back() * perTask;
      task.e.loop(first, min(first + perTask, acrossTiles), [&](const Dim &i) {
        task.e.block(i, side, breadth, [&](auto lanes) {
          tiles.emitInterleaved(lanes[0], length.value());
        });
      });
    });
  }

  grid.counts.push_back(ceilDiv(acrossTiles, tilesAcross));
  grid.counts.push_back(ceilDiv(alongTiles, tilesAlong));
  grid.cost = vectorCost * side * min(acrossTiles, tilesAcross) *
              min(alongTiles, tilesAlong);
  grid.scratchBytes = side * side * int64_t(byteSize(widened(store->dtype)));
  kernel.addStage(grid, [&](Task &task) {
    Tiles tiles{task, task.at(outer), store, across, along};
    Dim i0 = task.index[outer.size()] * tilesAcross;
    Dim j0 = task.index.back() * tilesAlong;
    task.e.loop(i0, min(i0 + tilesAcross, acrossTiles), [&](const Dim &i) {
      task.e.loop(j0, min(j0 + tilesAlong, alongTiles),
                  [&](const Dim &j) { tiles.emitTile(i, j); });
    });
  });
}

} // namespace rlx
