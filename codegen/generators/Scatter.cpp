// Copies the input to the result, and updates it there. Values that share an
// index, as those of a row do, go by vectors.

#include "codegen/Aliasing.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/generators/Generators.h"
#include "codegen/generators/Lines.h"

namespace rlx {

/// In vector operations, for one element or one vector of a row.
static constexpr int64_t updateCost = 8;

template <>
void generate(Kernel &kernel, ScatterOp op) {
  generateMap(kernel, op.getInput());
  for (Stage &copy : kernel.stages)
    copy.copiedOperand = updatedOperand(kernel.op);
  Formula &formula = kernel.formula;
  int64_t axis = op.getAxis();
  Nest source = formula.variables(shapeOf(op.getIndices())), target = source;
  Dim size = shapeOf(op)[axis];
  target[axis] = formula.variable(size);
  const Element *indices = formula.element(op.getIndices(), source);
  const Element *values = formula.element(op.getValues(), source);
  const Element *store = formula.store(target);
  Nest outer(source.begin(), source.begin() + axis);
  Nest inner(source.begin() + axis + 1, source.end());
  formula.merge(outer);
  formula.merge(inner);
  Dim row = inner.back(), rowLength = formula.extentOf(row);
  bool byRows = rowLength != 1 && !formula.dependsOn(indices, row);
  if (byRows)
    inner.pop_back();
  inner.insert(inner.begin(), source[axis]);

  auto update = [&](Site &site, const Bindings &from, const Dim &position) {
    Bindings to = from.with(target[axis], position);
    Val value = site.value(values, from);
    if (std::optional<ReduceKind> kind = op.getUpdate()) {
      Val old =
          site.bufferOf(store).load(to.of(store->index), to.count.value_or(1));
      value = compute(foldOf(*kind), store->dtype, {old, value});
    }
    site.finish(store, to, value);
  };
  auto put = [&](Site &site, const Bindings &from) {
    Emitter &e = site.e;
    Dim position = positionIn(site, indices, from, size);
    e.branch({{position, size}}, [&] {
      if (!byRows)
        return update(site, from, position);
      e.sweep(rowLength, [&](const Lanes &lanes) {
        update(site, from.with(row, lanes), position);
      });
    });
  };
  Grid grid{formula.extentsOf(outer),
            updateCost * product(formula.extentsOf(inner)) *
                (byRows ? ceilDiv(rowLength, kernel.width) : 1)};
  kernel.addStage(grid, [&](Task &task) {
    Vals none;
    task.loops(inner, task.at(outer), none,
               [&](const Bindings &from) { put(task, from); });
  });
}

} // namespace rlx
