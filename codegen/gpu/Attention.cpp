// Attention without the matrix of scores. A subgroup takes a few queries
// through the keys, one key to a lane, and rescales its sums whenever a larger
// score turns up. For the values, its lanes lie along their features.

#include "codegen/emitter/Approximations.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/gpu/Generators.h"

namespace rlx {
namespace {

/// The sums of one thread, and of those the features of one query. With more
/// features, several subgroups work out the same scores.
constexpr int64_t mostSums = 32, mostFeatures = 8, mostQueries = 8;
constexpr int64_t usualHeadSize = 64;

Val larger(Val a, Val b) { return choose(a < b, b, a); }
Val smaller(Val a, Val b) { return choose(b < a, b, a); }
/// What scores are shifted by. Less -inf, they would all be NaN.
Val shiftFor(Val peak) {
  return choose(equal(peak, peak.like(-HUGE_VAL)), peak.like(0), peak);
}

struct Attention {
  Attention(Kernel &kernel, mlir::Operation *op, Scalar scale, bool zeroNan)
      : dtype(widened(dtypeOf(op->getResult(0)))), scale(scale),
        zeroNan(zeroNan) {
    Formula &formula = kernel.formula;
    Nest result = formula.variables(shapeOf(op->getResult(0)));
    batch.assign(result.begin(), result.end() - 2);
    query = result.end()[-2];
    feature = result.back();
    key = formula.variable(shapeOf(op->getOperand(1)).end()[-2]);
    step = formula.variable(shapeOf(op->getOperand(0)).back());
    auto operand = [&](unsigned number, const Dim &row, const Dim &column) {
      Shape index = batch;
      llvm::append_values(index, row, column);
      return number < op->getNumOperands()
                 ? formula.element(op->getOperand(number), index)
                 : nullptr;
    };
    queries = operand(0, query, step);
    keys = operand(1, key, step);
    values = operand(2, key, feature);
    bias = operand(3, query, key);
    firstKey = operand(4, query, 0);
    endKey = operand(4, query, 1);
    sink = operand(5, query, 0);
    store = formula.store(result);
    formula.merge(batch);
  }

  DType dtype;
  Scalar scale;
  bool zeroNan;
  double cap = 0;
  Nest batch;
  Dim query, key, step, feature;
  const Element *queries, *keys, *values, *store;
  /// These may be null.
  const Element *bias, *firstKey, *endKey, *sink;
};

/// The work of one subgroup.
class Block {
public:
  Block(Shader &s, const Attention &a, const Bindings &head, const Dim &top,
        int64_t height, const Dim &leftmost, int64_t width)
      : s(s), a(a), head(head), height(height), width(width),
        lanes(s.gpu.subgroup), top(top), leftmost(leftmost) {
    for (int64_t i = 0; i < height; ++i) {
      rows.push_back(head.with(a.query, within(top + i, a.query, height)));
      firsts.push_back(keyBound(a.firstKey, rows[i], 0));
      ends.push_back(keyBound(a.endKey, rows[i], s.formula.extentOf(a.key)));
    }
  }

  void emit() {
    Val zero = literal(s, 0, a.dtype), first = firsts[0], end = ends[0];
    state.assign(height * (2 + width), zero);
    for (int64_t i = 0; i < height; ++i) {
      first = smaller(first, firsts[i]);
      end = larger(end, ends[i]);
      peak(i) = a.sink ? s.value(a.sink, rows[i]) : zero.like(-HUGE_VAL);
      if (a.sink)
        total(i) = choose(s.test({{s.subgroupLane, 1}}),
                          quickExp(peak(i) - shiftFor(peak(i))), zero);
    }
    Dim begin = s.bind(first), count = s.bind(larger(end, first) - first);
    s.loop(0, ceilDiv(count, lanes), state, [&](const Dim &chunk) {
      Dim used = s.let(min(count - chunk * lanes, lanes));
      Dim base = s.let(begin + chunk * lanes);
      addValues(base, used, weigh(base, used));
    });
    for (int64_t i = 0; i < height; ++i)
      finish(i);
  }

private:
  Val &peak(int64_t i) { return state[i]; }
  /// This lane's part of the weights' sum.
  Val &total(int64_t i) { return state[height + i]; }
  Val &sum(int64_t i, int64_t j) { return state[2 * height + i * width + j]; }
  Dim featureOf(int64_t j) const {
    return leftmost + j * lanes + s.subgroupLane;
  }

  /// A block that hangs over the end repeats the last entry.
  Dim within(const Dim &entry, const Dim &variable, int64_t block) const {
    Dim extent = s.formula.extentOf(variable);
    return extent % block == 0 ? entry : s.let(min(entry, extent - 1));
  }

  Val keyBound(const Element *given, const Bindings &row, const Dim &usual) {
    if (!given)
      return s.index(usual);
    Val bound = s.value(given, row);
    return s.index(min(s.bindWide(larger(bound, bound.like(0))),
                       s.formula.extentOf(a.key)));
  }

  Vals score(const Dim &key) {
    Vals scores(height, literal(s, 0, a.dtype));
    s.loop(0, s.formula.extentOf(a.step), scores, [&](const Dim &step) {
      Val x = s.value(a.keys, head.with({a.key, a.step}, {key, step}));
      for (auto [score, row] : llvm::zip(scores, rows))
        score =
            multiplyAdd(s.value(a.queries, row.with(a.step, step)), x, score);
    });
    for (auto [score, row] : llvm::zip(scores, rows)) {
      score = score * a.scale;
      if (a.cap != 0)
        score = tanh(score / a.cap) * a.cap;
      if (a.bias)
        score = score + s.value(a.bias, row.with(a.key, key));
    }
    return scores;
  }

  /// Gives the weights of this lane's key, and rescales the sums to suit them.
  Vals weigh(const Dim &base, const Dim &used) {
    Vals weights = score(s.let(base + min(s.subgroupLane, used - 1)));
    Val key = s.index(base + s.subgroupLane);
    for (int64_t i = 0; i < height; ++i) {
      Val score = choose((firsts[i] <= key) & (key < ends[i]), weights[i],
                         weights[i].like(-HUGE_VAL));
      Val old = peak(i);
      peak(i) = larger(old, s.acrossSubgroup(score, 1, lanes, larger));
      Val shift = shiftFor(peak(i)), fading = quickExp(old - shift);
      weights[i] = quickExp(score - shift);
      total(i) = multiplyAdd(total(i), fading, weights[i]);
      for (int64_t j = 0; j < width; ++j)
        sum(i, j) = sum(i, j) * fading;
    }
    return weights;
  }

  void addValues(const Dim &base, const Dim &used, const Vals &weights) {
    s.loop(0, used, state, [&](const Dim &lane) {
      Vals row;
      for (int64_t j = 0; j < width; ++j)
        row.push_back(s.value(
            a.values, head.with({a.key, a.feature},
                                {base + lane, within(featureOf(j), a.feature,
                                                     width * lanes)})));
      for (int64_t i = 0; i < height; ++i) {
        Val weight = s.fromLane(weights[i], lane);
        for (int64_t j = 0; j < width; ++j)
          sum(i, j) = multiplyAdd(weight, row[j], sum(i, j));
      }
    });
  }

  void finish(int64_t i) {
    Val all = s.acrossSubgroup(total(i), 1, lanes, std::plus());
    Val counts = firsts[i] < ends[i];
    if (a.zeroNan)
      counts = counts & (0 < all);
    Val scale = 1 / all;
    Dim features = s.formula.extentOf(a.feature);
    s.branch({{top + i, s.formula.extentOf(a.query)}}, [&] {
      for (int64_t j = 0; j < width; ++j)
        s.branch({{featureOf(j), features}}, [&] {
          s.finish(a.store, rows[i].with(a.feature, featureOf(j)),
                   choose(counts, sum(i, j) * scale, scale.like(0)));
        });
    });
  }

  Shader &s;
  const Attention &a;
  const Bindings &head;
  int64_t height, width, lanes;
  Dim top, leftmost;
  std::vector<Bindings> rows;
  /// The keys that each query sees.
  Vals firsts, ends;
  Vals state;
};

void shadeAttention(Kernel &kernel, const Attention &a) {
  Formula &formula = kernel.formula;
  const Gpu &gpu = *kernel.target.gpu;
  Dim queries = formula.extentOf(a.query);
  Dim vectors = ceilDiv(formula.extentOf(a.feature), gpu.subgroup);
  int64_t width = std::min(estimate(vectors, usualHeadSize), mostFeatures);
  int64_t subgroups = gpu.groupThreads() / gpu.subgroup;
  auto addStage = [&](int64_t height, const Dim &isWanted) {
    Dim down = formula.variable(ceilDiv(queries, height));
    Dim across = formula.variable(ceilDiv(vectors, width));
    Nest blocks = a.batch;
    llvm::append_values(blocks, down, across);
    Dim count = product(formula.extentsOf(blocks));
    addShader(kernel, isWanted * ceilDiv(count, subgroups), [&](Shader &s) {
      Dim number = s.group * subgroups + s.subgroup;
      s.branch({{number, count}}, [&] {
        Bindings head = pointAt(s, blocks, number);
        Block(s, a, head, head.of(down) * height, height,
              head.of(across) * width * gpu.subgroup, width)
            .emit();
      });
    });
  };
  auto [one, several] = oneOrSeveral(queries);
  addStage(1, one);
  addStage(std::min({mostQueries, mostSums / width,
                     estimate(queries, usualHeadSize)}),
           several);
}

} // namespace

void shade(Kernel &kernel, AttentionOp op) {
  shadeAttention(kernel, Attention(kernel, op, op.getScale(), op.getZeroNan()));
}

void shade(Kernel &kernel, SpanAttentionOp op) {
  Attention attention(kernel, op, op.getScale(), op.getZeroNan());
  attention.cap = op.getCap().as<double>();
  shadeAttention(kernel, attention);
}

} // namespace rlx
