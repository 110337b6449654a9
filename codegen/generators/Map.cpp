// Elementwise ops and copies: the result's loops, with as few and as long an
// innermost one as the addresses allow.

#include "codegen/generators/Generators.h"

namespace rlx {
namespace {

/// Enough that finding a task's place costs little, and few enough that a row
/// can be shared between threads.
constexpr int64_t vectorsPerTask = 256;
/// In vector operations: two loads, some arithmetic and a store.
constexpr int64_t vectorCost = 4;
/// What shuffling adds to that, and what loading each lane by itself does.
constexpr int64_t shuffleCost = 3, gatherCost = 16;

/// How many times as much it costs to put the lanes on `variable`, as some of
/// them stay empty.
double wasteOf(const Kernel &kernel, const Dim &variable) {
  Dim extent = kernel.formula.extentOf(variable);
  if (!extent.isConstant() || extent == 0)
    return 1;
  return double(llvm::alignTo(extent.value(), kernel.width)) /
         double(extent.value());
}

/// Of a vector's worth of elements, with the lanes on `variable`.
double costWithLanesOn(const Kernel &kernel, const Element *store,
                       const Dim &variable) {
  int64_t cost = vectorCost;
  for (const Element *load : kernel.formula.loadsOf(store)) {
    std::optional<Dim> stride = kernel.formula.strideOf(load, variable);
    if (stride == Dim(0) || stride == Dim(1))
      continue;
    bool isNear = stride && stride->isConstant() && load->bounds.empty() &&
                  std::abs(stride->value()) <= maxShuffledVectors;
    cost += isNear ? shuffleCost : gatherCost;
  }
  return double(cost) * wasteOf(kernel, variable);
}

/// The one of `outer` on which lanes cost least, if that pays for turning them
/// to lie on `inner`.
std::optional<Dim> betterLanes(const Kernel &kernel, const Element *store,
                               const Nest &outer, const Dim &inner) {
  double least = costWithLanesOn(kernel, store, inner);
  std::optional<Dim> best;
  for (const Dim &across : llvm::reverse(outer)) {
    double turning = interleaves(kernel.formula, store, across, inner)
                         ? shuffleCost
                         : (vectorCost + shuffleCost) * wasteOf(kernel, inner);
    double cost = costWithLanesOn(kernel, store, across) +
                  turning * wasteOf(kernel, across);
    if (cost < least)
      std::tie(least, best) = std::pair(cost, across);
  }
  return best;
}

} // namespace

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
  if (std::optional<Dim> across =
          copied ? std::nullopt : betterLanes(kernel, store, outer, inner)) {
    llvm::erase(outer, *across);
    return generateTransposingMap(kernel, store, outer, *across, inner);
  }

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
