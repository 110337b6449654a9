// Attention for several queries. A thread packs a head's keys and values in its
// scratch memory once, for all of the queries that it goes on to do. With the
// instruction for it, bf16 is packed and multiplied in pairs.

#include "codegen/emitter/Conversions.h"
#include "codegen/generators/Attention.h"
#include "codegen/generators/Microkernel.h"

namespace rlx {
namespace {

Microkernel microkernelFor(const AttentionTerms &a) {
  const Target &target = a.kernel.target;
  int64_t width = target.panelWidth(widened(a.dtype), a.keys, a.features);
  if (a.dtype == DType::BF16 && target.hasBf16Dot && a.depth % 2 == 0)
    return {target, *WordForm::of(DType::BF16, 16), width};
  return {target, a.dtype, width};
}

class QueryTiles {
public:
  explicit QueryTiles(AttentionTerms &terms)
      : a(terms), microkernel(microkernelFor(terms)),
        dtype(microkernel.sumType), height(microkernel.tileRows()),
        width(microkernel.panelWidth) {
    Dim paddedKeys = ceilDiv(a.keys, width) * width;
    valuesAt = paddedKeys * a.depth;
    factorsAt = valuesAt + ceilDiv(a.features, width) * width * a.keys;
    scoresAt = factorsAt + width * height;
    // The extra panel keeps the rows of scores out of one cache set.
    pitch = paddedKeys + width;
  }

  void addStage(const Dim &enabled) {
    Grid grid{a.formula.extentsOf(a.heads),
              height * a.keys * (a.depth + a.features) / a.kernel.width,
              (scoresAt + height * pitch) * int64_t(byteSize(dtype))};
    grid.counts.push_back(ceilDiv(a.rows, height) * a.sharers * enabled);
    a.kernel.addStage(grid, [&](Task &task) {
      Bindings head = task.at(a.heads);
      task.onNewGroup([&] {
        packedKeys(task).fill(task, a.key, head, a.step, a.column);
        packedValues(task).fill(task, a.value, head, a.column, a.feature);
      });
      Dim number = task.index.back();
      emitQueries(task, head.with(a.sharer, task.e.let(number % a.sharers)),
                  task.e.let(number / a.sharers) * height);
    });
  }

private:
  Buffer scratchAt(Site &site, const Dim &offset) const {
    return Buffer{site.scratch, dtype}.at(offset);
  }

  ScratchPanels packedKeys(Site &site) const {
    return {microkernel, site.scratch, a.depth};
  }

  ScratchPanels packedValues(Site &site) const {
    return {microkernel, scratchAt(site, valuesAt).base, a.keys};
  }

  /// Emits a tile of queries from `first` on, of a head that has been packed.
  void emitQueries(Site &site, const Bindings &head, const Dim &first) {
    Emitter &e = site.e;
    llvm::SmallVector<Bindings> queries;
    // The last tile repeats the last query.
    for (int64_t i = 0; i < height; ++i)
      queries.push_back(head.with(a.row, min(first + i, a.rows - 1)));
    Span seen = a.visibleKeys(site, queries, width);
    Dim count = seen.end - seen.begin;
    Buffer factors = scratchAt(site, factorsAt),
           scores = scratchAt(site, scoresAt);

    ScratchPanels keys = packedKeys(site), values = packedValues(site);
    multiply(
        e, keys, {seen.begin / width, ceilDiv(seen.end, width)}, a.keys,
        {0, keys.steps},
        [&](int64_t i, const Dim &at) {
          return microkernel.loadLeft(site, a.query, queries[i], a.step, at);
        },
        [&](size_t i, const Lanes &lanes, Val score) {
          scores.store(score, int64_t(i) * pitch + lanes.begin - seen.begin +
                                  Emitter::lane());
        });
    llvm::SmallVector<Row> weights;
    for (int64_t i = 0; i < height; ++i)
      weights.push_back({scores.at(i * pitch), count});
    for (auto [i, factor] :
         llvm::enumerate(a.weigh(site, queries, weights, seen.begin)))
      factors.store(factor, int64_t(i));
    if (microkernel.form)
      for (const Row &each : weights)
        narrowInPlace(e, each);
    Dim firstStep = seen.begin / microkernel.partSize;
    multiply(
        e, values, {0, ceilDiv(a.features, width)}, a.features,
        {firstStep, ceilDiv(seen.end, microkernel.partSize)},
        [&](int64_t i, const Dim &at) {
          return microkernel.loadLeft(scores, i * pitch + at - firstStep);
        },
        [&](size_t i, const Lanes &lanes, Val sum) {
          site.finish(a.store, queries[i].with(a.feature, lanes),
                      sum * factors.load(int64_t(i)));
        });
  }

  /// Multiplies a tile of rows with some `panels` of `right`, which has `count`
  /// columns.
  void multiply(Emitter &e, const ScratchPanels &right, const Span &panels,
                const Dim &count, const Span &steps,
                llvm::function_ref<Val(int64_t row, const Dim &step)> left,
                RegisterTile::Visit finish) const {
    e.loop(panels.begin, panels.end, [&](const Dim &panel) {
      e.block(panel, width, count, [&](Columns columns) {
        RegisterTile tile(e, microkernel, height, columns);
        e.loop(steps.begin, steps.end, tile.sums, [&](const Dim &at) {
          tile.step(
              [&](size_t i, int64_t) { return left(int64_t(i), at); },
              [&](int64_t, auto &lanes) { return right.load(at, lanes); });
        });
        tile.forEachSum(finish);
      });
    });
  }

  /// Rounds `weights` to bf16 in place, with a zero after an odd count.
  static void narrowInPlace(Emitter &e, const Row &weights) {
    Row narrowed{{weights.buffer.base, DType::BF16}, weights.length};
    e.sweep(weights.length, [&](const Lanes &lanes) {
      Val weight = weights.read(lanes);
      narrowed.write(lanes, e.masked(lanes, weight, weight.like(0)));
    });
  }

  AttentionTerms &a;
  Microkernel microkernel;
  DType dtype;
  /// The queries in a tile, and the columns in a panel.
  int64_t height, width;
  /// In scratch memory, after the keys, and from one row of scores to the next.
  Dim valuesAt, factorsAt, scoresAt, pitch;
};

} // namespace

void addQueryTileStage(AttentionTerms &terms, const Dim &enabled) {
  QueryTiles(terms).addStage(enabled);
}

} // namespace rlx
