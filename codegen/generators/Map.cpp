// Elementwise ops and copies: the result's loops, with as few and as long an
// innermost one as the addresses allow.

#include "codegen/generators/Generators.h"

namespace rlx {

/// Enough that finding a task's place costs little, and few enough that a row
/// can be shared between threads.
static constexpr int64_t vectorsPerTask = 256;
/// In vector operations: two loads, some arithmetic and a store.
static constexpr int64_t vectorCost = 4;

void generateMap(Kernel &kernel, mlir::Value copied) {
  Formula &formula = kernel.formula;
  Nest outer = formula.variables(shapeOf(kernel.op.getResult(0)));
  const Element *input = copied ? formula.element(copied, outer) : nullptr;
  const Element *store = formula.store(outer);
  formula.merge(outer);
  formula.split(outer, kernel.width);
  formula.merge(outer);
  Dim inner = outer.back(), length = formula.extentOf(inner);
  outer.pop_back();

  auto emitRegion = [&](Site &site, const Bindings &row, const Span &vectors) {
    Emitter &e = site.e;
    auto emit = [&](const Lanes &lanes) {
      Bindings at = row.with(inner, lanes);
      site.finish(store, at, input ? site.value(input, at) : Val());
    };
    Dim whole = length / e.width(), rest = length % e.width();
    e.loop(vectors.begin, min(vectors.end, whole),
           [&](const Dim &i) { emit({i * e.width(), e.width()}); });
    // The partial vector, if there is one and it lies in the region.
    e.branch({{0, rest}, {whole - vectors.begin, vectors.end - vectors.begin}},
             [&] { emit({whole * e.width(), rest}); });
  };

  int64_t chunk = vectorsPerTask * kernel.width;
  Grid grid{formula.extentsOf(outer),
            vectorCost * ceilDiv(min(length, chunk), kernel.width)};
  grid.counts.push_back(ceilDiv(length, chunk));
  kernel.addStage(grid, [&](Task &task) {
    Dim first = task.index.back() * vectorsPerTask;
    emitRegion(task, task.at(outer), {first, first + vectorsPerTask});
  });
}

} // namespace rlx
