// Attention, a few queries at a time: their scores exist only as rows of
// scratch memory. A thread packs a head's keys and values there once, for all
// of the queries that it goes on to do. A single query reads them where they
// lie. With the instruction for it, bf16 is packed and multiplied in pairs.

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Dots.h"
#include "codegen/emitter/Functions.h"
#include "codegen/generators/Generators.h"
#include "codegen/generators/Multiplier.h"
#include "codegen/generators/Row.h"
#include "codegen/generators/Tile.h"

namespace rlx {
namespace {

class Attention {
public:
  Attention(Kernel &kernel, AttentionOp op)
      : kernel(kernel), formula(kernel.formula), op(op),
        dtype(widened(dtypeOf(op))) {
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
    panelWidth = kernel.target.panelWidth(dtype, keys, features);
    paddedKeys = ceilDiv(keys, panelWidth) * panelWidth;
    if (dtypeOf(op) == DType::BF16 && kernel.target.hasBf16Dot &&
        depth % 2 == 0)
      perWord = 2;
  }

  void generate() {
    auto [one, several] = oneOrSeveral(rows);
    if (several != 0)
      generateTiles(several);
    if (one != 0)
      generateSingleQuery(one);
  }

private:
  Buffer scratchAt(Task &task, const Dim &offset) const {
    return Buffer{task.scratch, dtype}.at(offset);
  }

  /// Turns rows of raw scores into weights, but for the factors that it
  /// returns.
  Vals weigh(Task &task, llvm::ArrayRef<Bindings> at,
             llvm::ArrayRef<Row> scores) {
    Emitter &e = task.e;
    Vals sums = exponentiate(scores, [&](size_t i, const Lanes &lanes) {
      Val score = scores[i].read(lanes) * op.getScale();
      return bias ? score + task.value(bias, at[i].with(column, lanes)) : score;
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

  /// Runs `body` on each panel of `count` columns.
  template <typename Body>
  void forEachPanel(Emitter &e, const Dim &count, Body body) const {
    e.loop(0, ceilDiv(count, panelWidth),
           [&](const Dim &panel) { e.block(panel, panelWidth, count, body); });
  }

  /// Where `lanes` of row `inner` are, in a packed matrix of `height` rows.
  Dim packed(const Lanes &lanes, const Dim &inner, const Dim &height) const {
    return (lanes.begin / panelWidth * height + inner) * panelWidth +
           lanes.begin % panelWidth + Emitter::lane();
  }

  /// Row `number` of `element` along `inner`, or that pair of rows as words.
  Val packedRow(Task &task, const Element *element, const Bindings &at,
                const Dim &inner, const Dim &number) const {
    if (perWord == 1)
      return task.value(element, at.with(inner, number));
    auto bitsOf = [&](const Dim &position) {
      return reinterpret(task.value(element, at.with(inner, position)),
                         DType::F32, DType::I32);
    };
    Dim count = formula.extentOf(inner), second = 2 * number + 1;
    Val low = (bitsOf(2 * number) >> 16) & 0xffff;
    if (count % 2 == 0)
      return low | bitsOf(second);
    return choose(task.e.test({{second, count}}),
                  low | bitsOf(min(second, count - 1)), low);
  }

  /// Rounds `weights` to bf16 in place, with a zero after an odd count.
  void narrowInPlace(Emitter &e, const Row &weights) const {
    Row narrowed{{weights.buffer.base, DType::BF16}, keys};
    e.sweep(keys, [&](const Lanes &lanes) {
      Val weight = weights.read(lanes);
      narrowed.write(lanes, e.masked(lanes, weight, weight.like(0)));
    });
  }

  void generateTiles(const Dim &enabled) {
    int64_t height = kernel.target.tileRows(panelWidth / kernel.width);
    Dim tiles = ceilDiv(rows, height);
    Dim valuesAt = paddedKeys * depth;
    Dim factorsAt =
        valuesAt + ceilDiv(features, panelWidth) * panelWidth * keys;
    Dim scoresAt = factorsAt + panelWidth * height;
    // The extra panel keeps the rows of scores out of one cache set.
    Dim pitch = paddedKeys + panelWidth;
    Work work{formula.extentsOf(heads),
              height * keys * (depth + features) / kernel.width,
              (scoresAt + height * pitch) * int64_t(byteSize(dtype))};
    work.counts.push_back(tiles * enabled);
    kernel.addStage(work, [&](Task &task) {
      Emitter &e = task.e;
      Bindings head = Bindings().with(heads, task.index);
      Buffer packedKeys = scratchAt(task, 0),
             packedValues = scratchAt(task, valuesAt);
      if (perWord > 1)
        packedKeys.dtype = packedValues.dtype = DType::I32;
      Buffer factors = scratchAt(task, factorsAt),
             scores = scratchAt(task, scoresAt);
      auto pack = [&](Buffer to, const Element *from, const Dim &inner,
                      const Dim &across) {
        Dim count = ceilDiv(formula.extentOf(inner), perWord);
        forEachPanel(e, formula.extentOf(across), [&](auto vectors) {
          e.loop(0, count, [&](const Dim &i) {
            for (const Lanes &lanes : vectors)
              to.store(
                  packedRow(task, from, head.with(across, lanes), inner, i),
                  packed(lanes, i, count));
          });
        });
      };
      auto multiply = [&](auto left, Buffer right, const Dim &steps,
                          llvm::ArrayRef<Lanes> vectors) {
        Dim count = ceilDiv(steps, perWord);
        Vals sums(height * vectors.size(), e.splat(literal(e, 0, dtype)));
        e.loop(0, count, sums, [&](const Dim &i) {
          Vals loaded;
          for (const Lanes &lanes : vectors)
            loaded.push_back(right.load(packed(lanes, i, count)));
          auto element = [&](size_t r) { return left(int64_t(r), i); };
          if (perWord == 1)
            return addOuterProduct(sums, element, loaded);
          for (auto [at, sum] : llvm::enumerate(sums))
            sum = dotBf16(kernel.target, sum, element(at / loaded.size()),
                          loaded[at % loaded.size()]);
        });
        return sums;
      };
      task.onNewGroup([&] {
        pack(packedKeys, key, step, column);
        pack(packedValues, value, column, feature);
      });

      // The last tile repeats the last query.
      auto atRow = [&](const Dim &r) {
        return head.with(row, min(task.index.back() * height + r, rows - 1));
      };
      forEachPanel(e, keys, [&](auto vectors) {
        auto left = [&](int64_t r, const Dim &i) {
          return loadWord(task, query, atRow(r), step, i * perWord, perWord);
        };
        Vals sums = multiply(left, packedKeys, depth, vectors);
        Val *sum = sums.begin();
        for (int64_t r = 0; r < height; ++r)
          for (const Lanes &lanes : vectors)
            scores.store(*sum++, r * pitch + lanes.begin + Emitter::lane());
      });
      std::vector<Bindings> queries;
      std::vector<Row> weights;
      for (int64_t r = 0; r < height; ++r) {
        queries.push_back(atRow(r));
        weights.push_back({scores.at(r * pitch), keys});
      }
      for (auto [r, factor] : llvm::enumerate(weigh(task, queries, weights)))
        factors.store(factor, int64_t(r));
      if (perWord > 1)
        for (const Row &each : weights)
          narrowInPlace(e, each);
      forEachPanel(e, features, [&](auto vectors) {
        auto left = [&](int64_t r, const Dim &i) {
          return perWord == 1 ? scores.load(r * pitch + i)
                              : scores.loadWord(r * pitch + i);
        };
        Vals sums = multiply(left, packedValues, keys, vectors);
        Val *sum = sums.begin();
        for (int64_t r = 0; r < height; ++r)
          for (const Lanes &lanes : vectors)
            task.finish(store, atRow(r).with(feature, lanes),
                        *sum++ * factors.load(r));
      });
    });
  }

  void generateSingleQuery(const Dim &enabled) {
    int64_t size = 8 * kernel.width;
    Work work{formula.extentsOf(heads),
              2 * keys * (depth + features) / kernel.width,
              paddedKeys * int64_t(byteSize(dtype))};
    work.counts.push_back(enabled);
    kernel.addStage(work, [&](Task &task) {
      Emitter &e = task.e;
      Bindings head = Bindings().with(heads, task.index).with(row, 0);
      Row scores{scratchAt(task, 0), keys};
      e.loop(0, keys, [&](const Dim &n) {
        Val dot =
            Row{scores.buffer, depth}.fold(ReduceKind::Sum, [&](auto &lanes) {
              Bindings at = head.with(column, n).with(step, lanes);
              return task.value(query, at) * task.value(key, at);
            });
        scores.buffer.store(dot, n);
      });
      Val factor = weigh(task, head, scores)[0];
      e.loop(0, ceilDiv(features, size), [&](const Dim &block) {
        e.block(block, size, features, [&](auto vectors) {
          Vals sums(vectors.size(), e.splat(literal(e, 0, dtype)));
          e.loop(0, keys, sums, [&](const Dim &n) {
            Vals loaded;
            for (const Lanes &lanes : vectors)
              loaded.push_back(
                  task.value(value, head.with(column, n).with(feature, lanes)));
            addOuterProduct(
                sums, [&](size_t) { return scores.buffer.load(n); }, loaded);
          });
          for (auto [sum, lanes] : llvm::zip(sums, vectors))
            task.finish(store, head.with(feature, lanes), sum * factor);
        });
      });
    });
  }

  Kernel &kernel;
  Formula &formula;
  AttentionOp op;
  DType dtype;
  Nest heads;
  Dim row, column, step, feature;
  Dim rows, keys, depth, features, paddedKeys;
  int64_t panelWidth, perWord = 1;
  const Element *query, *key, *value, *bias, *store;
};

} // namespace

void generateAttention(Kernel &kernel, AttentionOp op) {
  Attention(kernel, op).generate();
}

} // namespace rlx
