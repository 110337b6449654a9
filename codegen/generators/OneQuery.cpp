// Attention for a step of decoding, which memory bounds. It reads the keys and
// the values where they lie, in order, and once for the heads that share them.

#include "codegen/emitter/Conversions.h"
#include "codegen/generators/Attention.h"
#include "codegen/generators/Microkernel.h"

namespace rlx {
namespace {

/// The heads that go side by side, each with at least one sum in a register.
constexpr int64_t mostHeads = 8;
/// So many sums hide the latency of a multiply-add.
constexpr int64_t mostVectors = 8;
/// Values that need several passes are taken so many at a time, which stay in
/// L1.
constexpr int64_t valuesAtOnce = 32;
/// Memory's own prefetcher stops at the end of each page.
constexpr int64_t keysAhead = 16, lineBytes = 64;

class OneQuery {
public:
  explicit OneQuery(AttentionTerms &terms)
      : a(terms), dtype(widened(a.dtype)), width(a.kernel.width),
        pitch(ceilDiv(a.keys, width) * width + width),
        paddedFeatures(ceilDiv(a.features, width) * width) {
    while (a.sharers % together != 0)
      --together;
  }

  void addStage(const Dim &enabled) {
    constexpr int64_t loadAndMultiply = 2;
    Grid grid{a.formula.extentsOf(a.heads),
              loadAndMultiply * together * a.keys * (a.depth + a.features) /
                  width,
              together * (pitch + paddedFeatures + mostVectors * width) *
                  int64_t(byteSize(dtype))};
    grid.counts.push_back(a.sharers / together * enabled);
    a.kernel.addStage(grid, [&](Task &task) {
      llvm::SmallVector<Bindings> queries;
      for (int64_t i = 0; i < together; ++i)
        queries.push_back(task.at(a.heads).with(a.row, 0).with(
            a.sharer, task.index.back() * together + i));
      emit(task, queries);
    });
  }

private:
  void emit(Site &site, llvm::ArrayRef<Bindings> queries) const {
    Span seen = a.visibleKeys(site, queries, 1);
    Buffer memory{site.scratch, dtype};
    llvm::SmallVector<Row> scores;
    for (int64_t i = 0; i < together; ++i)
      scores.push_back({memory.at(i * pitch), seen.end - seen.begin});
    emitScores(site, queries, seen, scores);
    Vals factors = a.weigh(site, queries, scores, seen.begin);

    llvm::SmallVector<Row> sums;
    for (int64_t i = 0; i < together; ++i)
      sums.push_back({memory.at(together * pitch +
                                i * (paddedFeatures + mostVectors * width)),
                      a.features});
    emitSums(site, queries[0], seen, scores, sums);
    for (size_t i = 0; i < sums.size(); ++i)
      site.e.sweep(a.features, [&](const Lanes &lanes) {
        site.finish(a.store, queries[i].with(a.feature, lanes),
                    sums[i].read(lanes) * factors[i]);
      });
  }

  /// Asks for the lines of `matrix` that `lanes` start, some keys after `key`.
  void fetchAhead(Site &site, const Element *matrix, const Bindings &head,
                  const Dim &key, const Dim &along, const Dim &offset) const {
    if (matrix->kind == Element::Load)
      site.bufferOf(matrix).prefetch(head.with(a.column, key + keysAhead)
                                         .with(along, offset)
                                         .of(matrix->index));
  }

  static int64_t perLine(const Element *matrix) {
    return lineBytes / int64_t(byteSize(matrix->dtype));
  }

  /// A vector's worth of keys at a time, so that one transposition adds up the
  /// lanes of all their products.
  void emitScores(Site &site, llvm::ArrayRef<Bindings> queries,
                  const Span &seen, llvm::ArrayRef<Row> scores) const {
    Emitter &e = site.e;
    e.loop(0, ceilDiv(seen.end - seen.begin, width), [&](const Dim &block) {
      Shape numbers;
      for (int64_t i = 0; i < width; ++i)
        numbers.push_back(
            e.let(min(seen.begin + block * width + i, max(seen.end - 1, 0))));
      e.loop(0, ceilDiv(a.depth, perLine(a.key)), [&](const Dim &line) {
        for (const Dim &number : numbers)
          fetchAhead(site, a.key, queries[0], number, a.step,
                     line * perLine(a.key));
      });
      for (auto [query, row] : llvm::zip(queries, scores)) {
        Vals dots(width, e.splat(literal(e, 0, dtype)));
        e.sweep(a.depth, dots, [&](const Lanes &lanes) {
          Bindings at = query.with(a.step, lanes);
          auto used = [&](Val x) { return e.masked(lanes, x, x.like(0)); };
          Val factor = used(site.value(a.query, at));
          for (auto [dot, number] : llvm::zip(dots, numbers))
            dot = multiplyAdd(
                factor, used(site.value(a.key, at.with(a.column, number))),
                dot);
        });
        e.transpose(dots);
        for (int64_t half = width / 2; half > 0; half /= 2)
          for (int64_t i = 0; i < half; ++i)
            dots[i] = dots[i] + dots[i + half];
        row.write({block * width, width}, dots[0]);
      }
    });
  }

  void emitSums(Site &site, const Bindings &head, const Span &seen,
                llvm::ArrayRef<Row> weights, llvm::ArrayRef<Row> sums) const {
    Emitter &e = site.e;
    int64_t vectors = mostVectors;
    while (vectors > 1 &&
           (together + 1) * vectors > a.kernel.target.vectorRegisters)
      vectors /= 2;
    Microkernel inPlace(a.kernel.target, dtype, vectors * width);
    for (const Row &row : sums)
      e.sweep(a.features, [&](const Lanes &lanes) {
        row.write(lanes, e.splat(literal(e, 0, dtype)));
      });
    Dim count = seen.end - seen.begin;
    e.loop(0, ceilDiv(count, valuesAtOnce), [&](const Dim &block) {
      Span part{block * valuesAtOnce, min((block + 1) * valuesAtOnce, count)};
      inPlace.forEachPanel(e, a.features, [&](Columns columns) {
        RegisterTile tile(e, inPlace, together, columns);
        e.loop(part.begin, part.end, tile.sums, [&](const Dim &n) {
          Dim number = seen.begin + n;
          for (size_t i = 0; i < columns.size(); ++i)
            if (int64_t(i) * width % perLine(a.value) == 0)
              fetchAhead(site, a.value, head, number + keysAhead, a.feature,
                         columns[i].begin);
          tile.step(
              [&](size_t i, int64_t) { return weights[i].buffer.load(n); },
              [&](int64_t, const Lanes &lanes) {
                return site.value(
                    a.value,
                    head.with(a.column, number).with(a.feature, lanes));
              });
        });
        tile.forEachSum([&](size_t i, const Lanes &lanes, Val sum) {
          sums[i].write(lanes, sums[i].read(lanes) + sum);
        });
      });
    });
  }

  AttentionTerms &a;
  DType dtype;
  int64_t width, together = mostHeads;
  /// From one row of scores to the next.
  Dim pitch, paddedFeatures;
};

} // namespace

void addOneQueryStage(AttentionTerms &terms, const Dim &enabled) {
  OneQuery(terms).addStage(enabled);
}

} // namespace rlx
