// The anchors whose order along a line matters. Lines go to separate threads.

#include "codegen/Aliasing.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/generators/Lines.h"
#include "codegen/generators/Ranking.h"
#include "codegen/gpu/Generators.h"

namespace rlx {

void shade(Kernel &kernel, CumulativeOp op) {
  Lines lines(kernel.formula, op.getAxis());
  kernel.formula.merge(lines.others);
  DType dtype = widened(dtypeOf(op));
  forEachPoint(kernel, lines.others, 1, [&](Shader &s, const Bindings &at) {
    Line line = lines.line(s, at);
    Vals total{identityOf(s, op.getKind(), dtype)};
    s.loop(0, shapeOf(op)[op.getAxis()], total, [&](const Dim &i) {
      total[0] = compute(foldOf(op.getKind()), dtype, {total[0], line.read(i)});
      line.write(i, total[0]);
    });
  });
}

/// Each element counts those that come before it.
void shade(Kernel &kernel, ArgSortOp op) {
  Lines lines(kernel.formula, op.getAxis());
  kernel.formula.merge(lines.others);
  Nest elements = lines.others;
  elements.push_back(lines.along);
  forEachPoint(kernel, elements, 1, [&](Shader &s, const Bindings &at) {
    Line line = lines.line(s, at);
    auto keyAt = [&](const Dim &i) {
      return sortKey(line.read(i), dtypeOf(op.getInput()), op.getDescending());
    };
    Dim own = at.of(lines.along);
    Val key = keyAt(own);
    Vals rank{s.index(0)};
    s.loop(0, s.formula.extentOf(lines.along), rank, [&](const Dim &i) {
      Val other = keyAt(i);
      Val isEarlier =
          choose(s.index(i) < s.index(own), other <= key, other < key);
      rank[0] = choose(isEarlier, rank[0] + 1, rank[0]);
    });
    Dim place = s.bind(rank[0]);
    s.branch({{place, s.formula.extentOf(lines.resultAlong)}},
             [&] { line.write(place, s.wideIndex(own)); });
  });
}

void shade(Kernel &kernel, ScatterOp op) {
  shadeMap(kernel, op.getInput());
  for (Stage &copy : kernel.stages)
    copy.copiedOperand = updatedOperand(kernel.op);
  Formula &formula = kernel.formula;
  int64_t axis = op.getAxis();
  Nest lines = formula.variables(shapeOf(op.getIndices())), target = lines;
  Dim along = lines[axis], size = shapeOf(op)[axis];
  target[axis] = formula.variable(size);
  const Element *indices = formula.element(op.getIndices(), lines);
  const Element *values = formula.element(op.getValues(), lines);
  const Element *store = formula.store(target);
  lines.erase(lines.begin() + axis);
  formula.merge(lines);

  auto put = [&](Shader &s, const Bindings &from) {
    Dim position = positionIn(s, indices, from, size);
    s.branch({{position, size}}, [&] {
      Bindings to = from.with(target[axis], position);
      Val value = s.value(values, from);
      if (std::optional<ReduceKind> kind = op.getUpdate())
        value = compute(foldOf(*kind), store->dtype,
                        {s.bufferOf(store).load(to.of(store->index)), value});
      s.finish(store, to, value);
    });
  };
  forEachPoint(kernel, lines, 1, [&](Shader &s, const Bindings &line) {
    s.loop(0, formula.extentOf(along),
           [&](const Dim &i) { put(s, line.with(along, i)); });
  });
}

} // namespace rlx
