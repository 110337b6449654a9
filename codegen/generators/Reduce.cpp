// Reductions. The lanes follow the input's last axis: if that axis stays they
// hold separate results, and if it is reduced they are folded at the end.

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/emitter/Sums.h"
#include "codegen/generators/Generators.h"

namespace rlx {
namespace {

/// Separate results are summed so many vectors at a time, which is a few cache
/// lines of each row that is read.
constexpr int64_t vectorsPerTask = 4;
/// In vector operations, for one vector of the input. Sums side by side hide
/// each other's latency.
constexpr int64_t loneFoldCost = 4, sharedFoldCost = 2;
/// A row of more vectors than the least is folded in several interleaved parts,
/// for the same reason.
constexpr int64_t foldsPerRow = 4, leastVectorsToSplit = 32;

class Reduction {
public:
  Reduction(Kernel &kernel, ReduceOp op)
      : kernel(kernel), formula(kernel.formula), kind(op.getKind()),
        dtype(widened(dtypeOf(op))) {
    Nest index = formula.variables(shapeOf(op.getInput()));
    for (auto [axis, variable] : llvm::enumerate(index)) {
      bool isReduced = llvm::is_contained(op.getAxes(), int64_t(axis));
      (isReduced ? reduced : kept).push_back(variable);
      if (formula.extentOf(variable) != 1)
        lastAxisIsReduced = isReduced;
    }
    input = formula.element(op.getInput(), index);
    store = formula.store(index);
    formula.merge(kept);
    formula.merge(reduced);
    count = product(formula.extentsOf(reduced));
    Nest &withLanes = lastAxisIsReduced ? reduced : kept;
    inner = withLanes.back();
    withLanes.pop_back();
  }

  void generate() {
    Grid grid{formula.extentsOf(kept)};
    if (lastAxisIsReduced) {
      grid.cost = loneFoldCost * ceilDiv(count, kernel.width);
      return kernel.addStage(
          grid, [&](Task &task) { emitOneResult(task, task.at(kept)); });
    }
    int64_t size = vectorsPerTask * kernel.width;
    Dim length = formula.extentOf(inner);
    grid.counts.push_back(ceilDiv(length, size));
    grid.cost = sharedFoldCost * vectorsPerTask * count;
    kernel.addStage(grid, [&](Task &task) {
      task.e.block(task.index.back(), size, length, [&](auto vectors) {
        emitResults(task, task.at(kept), vectors);
      });
    });
  }

private:
  bool isSum() const { return foldOf(kind) == Function::Add; }

  Val fold(Val sum, Val next) const {
    return compute(foldOf(kind), dtype, {sum, next});
  }

  void finish(Site &site, const Bindings &at, Val sum) const {
    if (kind == ReduceKind::Mean)
      sum = meanOf(sum, count, dtype);
    site.finish(store, at, sum);
  }

  void emitOneResult(Site &site, const Bindings &result) const {
    Emitter &e = site.e;
    Val identity = identityOf(e, kind, dtype);
    Dim length = formula.extentOf(inner);
    int64_t ways = (leastVectorsToSplit * e.width() - length).isNonNegative()
                       ? 1
                       : foldsPerRow;
    int64_t size = ways * e.width();
    Folds folds(identity, ways, isSum(),
                product(formula.extentsOf(reduced)) * ceilDiv(length, size));
    site.loops(reduced, result, folds.totals, [&](const Bindings &row) {
      auto add = [&](Val &sum, const Lanes &lanes) {
        Val next = site.value(input, row.with(inner, lanes));
        sum = fold(sum, e.masked(lanes, next, identity));
      };
      folds.loop(0, length / size, [&](const Dim &i, Vals &sums) {
        e.interleave(ways, [&](size_t j) {
          add(sums[j], {i * size + int64_t(j) * e.width(), e.width()});
        });
      });
      folds.sweep(e.let(length % size), [&](const Lanes &lanes, Vals &sums) {
        add(sums[0], {length / size * size + lanes.begin, lanes.count});
      });
    });
    Vals sums = folds.results();
    for (Val sum : llvm::drop_begin(sums))
      sums[0] = fold(sums[0], sum);
    finish(site, result,
           e.acrossLanes(sums[0], [&](Val a, Val b) { return fold(a, b); }));
  }

  void emitResults(Site &site, const Bindings &results,
                   llvm::ArrayRef<Lanes> vectors) const {
    Folds folds(identityOf(site.e, kind, dtype), vectors.size(), isSum(),
                count);
    Nest outer(reduced.begin(), reduced.end() - 1);
    site.loops(outer, results, folds.totals, [&](const Bindings &at) {
      folds.loop(0, formula.extentOf(reduced.back()),
                 [&](const Dim &i, Vals &sums) {
                   Bindings row = at.with(reduced.back(), i);
                   for (auto [sum, lanes] : llvm::zip(sums, vectors))
                     sum = fold(sum, site.value(input, row.with(inner, lanes)));
                 });
    });
    for (auto [sum, lanes] : llvm::zip(folds.results(), vectors))
      finish(site, results.with(inner, lanes), sum);
  }

  Kernel &kernel;
  Formula &formula;
  ReduceKind kind;
  DType dtype;
  /// Without `inner`, which runs across the lanes.
  Nest kept, reduced;
  Dim inner, count;
  bool lastAxisIsReduced = true;
  const Element *input, *store;
};

} // namespace

template <>
void generate(Kernel &kernel, ReduceOp op) {
  Reduction(kernel, op).generate();
}

} // namespace rlx
