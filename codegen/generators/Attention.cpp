// Attention, a few queries at a time: their scores exist only as rows of
// scratch memory. A thread packs a head's keys and values there once, for all
// of the queries that it goes on to do. A single query reads them where they
// lie. With the instruction for it, bf16 is packed and multiplied in pairs.

#include "codegen/emitter/Conversions.h"
#include "codegen/generators/Generators.h"
#include "codegen/generators/Microkernel.h"
#include "codegen/generators/Row.h"

namespace rlx {
namespace {

/// A single query sums so many vectors of the values side by side, which hides
/// the latency of a multiply-add.
constexpr int64_t vectorsForOneQuery = 8;

Microkernel microkernelFor(const Target &target, AttentionOp op) {
  Shape key = shapeOf(op.getKey());
  int64_t width = target.panelWidth(widened(dtypeOf(op)), key.end()[-2],
                                    shapeOf(op).back());
  if (dtypeOf(op) == DType::BF16 && target.hasBf16Dot && key.back() % 2 == 0)
    return {target, *WordForm::of(DType::BF16, 16), width};
  return {target, dtypeOf(op), width};
}

class Attention {
public:
  Attention(Kernel &kernel, AttentionOp op)
      : kernel(kernel), formula(kernel.formula), op(op),
        microkernel(microkernelFor(kernel.target, op)),
        dtype(microkernel.sumType), height(microkernel.tileRows()) {
    Shape keyShape = shapeOf(op.getKey());
    heads = formula.variables(shapeOf(op));
    store = formula.store(heads);
    feature = heads.back();
    row = heads.end()[-2];
    heads.resize(heads.size() - 2);
    rows = formula.extentOf(row);
    features = formula.extentOf(feature);
    keys = keyShape.end()[-2];
    depth = keyShape.back();
    column = formula.variable(keys);
    step = formula.variable(depth);
    auto trace = [&](mlir::Value operand, const Dim &outer, const Dim &inner) {
      Shape index = heads;
      llvm::append_values(index, outer, inner);
      return operand ? formula.element(operand, index) : nullptr;
    };
    query = trace(op.getQuery(), row, step);
    key = trace(op.getKey(), column, step);
    value = trace(op.getValue(), column, feature);
    bias = trace(op.getBias(), row, column);

    int64_t width = microkernel.panelWidth;
    paddedKeys = ceilDiv(keys, width) * width;
    valuesAt = paddedKeys * depth;
    factorsAt = valuesAt + ceilDiv(features, width) * width * keys;
    scoresAt = factorsAt + width * height;
    // The extra panel keeps the rows of scores out of one cache set.
    pitch = paddedKeys + width;
  }

  void generate() {
    auto [one, several] = oneOrSeveral(rows);
    if (several != 0)
      addTileStage(several);
    if (one != 0)
      addOneQueryStage(one);
  }

private:
  void addTileStage(const Dim &enabled) {
    Grid grid{formula.extentsOf(heads),
              height * keys * (depth + features) / kernel.width,
              (scoresAt + height * pitch) * int64_t(byteSize(dtype))};
    grid.counts.push_back(ceilDiv(rows, height) * enabled);
    kernel.addStage(grid, [&](Task &task) {
      task.onNewGroup([&] { packHead(task, task.at(heads)); });
      emitQueries(task, task.at(heads), task.index.back() * height);
    });
  }

  void addOneQueryStage(const Dim &enabled) {
    constexpr int64_t loadAndMultiply = 2;
    Grid grid{formula.extentsOf(heads),
              loadAndMultiply * keys * (depth + features) / kernel.width,
              paddedKeys * int64_t(byteSize(dtype))};
    grid.counts.push_back(enabled);
    kernel.addStage(grid, [&](Task &task) {
      emitOneQuery(task, task.at(heads).with(row, 0));
    });
  }

  Buffer scratchAt(Site &site, const Dim &offset) const {
    return Buffer{site.scratch, dtype}.at(offset);
  }

  ScratchPanels packedKeys(Site &site) const {
    return {microkernel, site.scratch, depth};
  }

  ScratchPanels packedValues(Site &site) const {
    return {microkernel, scratchAt(site, valuesAt).base, keys};
  }

  void packHead(Site &site, const Bindings &head) const {
    packedKeys(site).fill(site, key, head, step, column);
    packedValues(site).fill(site, value, head, column, feature);
  }

  /// Emits a tile of queries from `first` on, of a head that has been packed.
  void emitQueries(Site &site, const Bindings &head, const Dim &first) {
    Emitter &e = site.e;
    Buffer factors = scratchAt(site, factorsAt),
           scores = scratchAt(site, scoresAt);
    llvm::SmallVector<Bindings> queries;
    // The last tile repeats the last query.
    for (int64_t i = 0; i < height; ++i)
      queries.push_back(head.with(row, min(first + i, rows - 1)));

    multiply(
        e, packedKeys(site), keys,
        [&](int64_t i, const Dim &at) {
          return microkernel.loadLeft(site, query, queries[i], step, at);
        },
        [&](size_t i, const Lanes &lanes, Val score) {
          scores.store(score,
                       int64_t(i) * pitch + lanes.begin + Emitter::lane());
        });
    llvm::SmallVector<Row> weights;
    for (int64_t i = 0; i < height; ++i)
      weights.push_back({scores.at(i * pitch), keys});
    for (auto [i, factor] : llvm::enumerate(weigh(site, queries, weights)))
      factors.store(factor, int64_t(i));
    if (microkernel.form)
      for (const Row &each : weights)
        narrowInPlace(e, each);
    multiply(
        e, packedValues(site), features,
        [&](int64_t i, const Dim &at) {
          return microkernel.loadLeft(scores, i * pitch + at);
        },
        [&](size_t i, const Lanes &lanes, Val sum) {
          site.finish(store, queries[i].with(feature, lanes),
                      sum * factors.load(int64_t(i)));
        });
  }

  /// Multiplies a tile of rows with all `count` columns of `right`.
  void multiply(Emitter &e, const ScratchPanels &right, const Dim &count,
                llvm::function_ref<Val(int64_t row, const Dim &step)> left,
                RegisterTile::Visit finish) const {
    microkernel.forEachPanel(e, count, [&](Columns columns) {
      RegisterTile tile(e, microkernel, height, columns);
      e.loop(0, right.steps, tile.sums, [&](const Dim &at) {
        tile.step([&](size_t i, int64_t) { return left(int64_t(i), at); },
                  [&](int64_t, auto &lanes) { return right.load(at, lanes); });
      });
      tile.forEachSum(finish);
    });
  }

  void emitOneQuery(Site &site, const Bindings &head) {
    Emitter &e = site.e;
    Row scores{scratchAt(site, 0), keys};
    e.loop(0, keys, [&](const Dim &n) {
      Val dot =
          Row{scores.buffer, depth}.fold(ReduceKind::Sum, [&](auto &lanes) {
            Bindings at = head.with(column, n).with(step, lanes);
            return site.value(query, at) * site.value(key, at);
          });
      scores.buffer.store(dot, n);
    });
    Val factor = weigh(site, head, scores)[0];
    Microkernel inPlace(kernel.target, dtype, vectorsForOneQuery * e.width());
    inPlace.forEachPanel(e, features, [&](Columns columns) {
      RegisterTile tile(e, inPlace, 1, columns);
      e.loop(0, keys, tile.sums, [&](const Dim &n) {
        tile.step([&](size_t, int64_t) { return scores.buffer.load(n); },
                  [&](int64_t, const Lanes &lanes) {
                    return site.value(
                        value, head.with(column, n).with(feature, lanes));
                  });
      });
      tile.forEachSum([&](size_t, const Lanes &lanes, Val sum) {
        site.finish(store, head.with(feature, lanes), sum * factor);
      });
    });
  }

  /// Turns rows of raw scores into weights, but for the factors that it
  /// returns.
  Vals weigh(Site &site, llvm::ArrayRef<Bindings> at,
             llvm::ArrayRef<Row> scores) {
    Emitter &e = site.e;
    Vals sums = exponentiate(scores, [&](size_t i, const Lanes &lanes) {
      Val score = scores[i].read(lanes) * op.getScale();
      return bias ? score + site.value(bias, at[i].with(column, lanes)) : score;
    });
    for (size_t i = 0; i < sums.size(); ++i) {
      Val sum = sums[i], usable = 0 < sum;
      if (op.getZeroNan())
        e.branch({{0, e.bind(choose(usable, e.index(0), e.index(1)))}}, [&] {
          e.sweep(keys,
                  [&](auto &lanes) { scores[i].write(lanes, sum.like(0)); });
        });
      // If the sum is NaN so is some weight; if it is zero, there are no keys.
      sums[i] = choose(usable, 1 / sum, sum.like(1));
    }
    return sums;
  }

  /// Rounds `weights` to bf16 in place, with a zero after an odd count.
  void narrowInPlace(Emitter &e, const Row &weights) const {
    Row narrowed{{weights.buffer.base, DType::BF16}, keys};
    e.sweep(keys, [&](const Lanes &lanes) {
      Val weight = weights.read(lanes);
      narrowed.write(lanes, e.masked(lanes, weight, weight.like(0)));
    });
  }

  Kernel &kernel;
  Formula &formula;
  AttentionOp op;
  Microkernel microkernel;
  DType dtype;
  /// The queries in a tile.
  int64_t height;
  Nest heads;
  Dim row, column, step, feature;
  Dim rows, keys, depth, features, paddedKeys;
  /// In scratch memory, after the keys, and from one row of scores to the next.
  Dim valuesAt, factorsAt, scoresAt, pitch;
  const Element *query, *key, *value, *bias, *store;
};

} // namespace

template <>
void generate(Kernel &kernel, AttentionOp op) {
  Attention(kernel, op).generate();
}

} // namespace rlx
