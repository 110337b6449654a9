// Ops whose elements along one axis depend on each other. Their loops along
// that axis are scalar.

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/generators/Generators.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace rlx {
namespace {

/// The lines of an anchor's input along one axis, with one task for each.
struct Lines {
  Lines(Formula &formula, mlir::Value tensor, int64_t axis)
      : others(formula.variables(shapeOf(tensor))), along(others[axis]),
        length(formula.extentOf(along)), input(formula.element(tensor, others)),
        store(formula.store(others)) {
    others.erase(others.begin() + axis);
    formula.merge(others);
    counts = formula.extentsOf(others);
  }

  Bindings at(const Task &task, const Dim &position) const {
    return Bindings().with(others, task.index).with(along, position);
  }

  Nest others;
  Dim along, length;
  const Element *input, *store;
  Shape counts;
};

Val sortsBelow(Val a, Val b, DType dtype) {
  Val lower = compute(Function::Lower, dtype, {a, b});
  return isFloat(dtype) ? lower | (equal(a, a) & (equal(b, b) ^ true)) : lower;
}

/// Merges each two sorted runs of `run` positions. Ties go to the left run.
void mergeRuns(const Buffer &from, const Buffer &to, const Dim &length,
               const Dim &run, llvm::function_ref<Val(Val, Val)> precedes) {
  Emitter &e = *from.base.emitter;
  e.loop(0, ceilDiv(length, 2 * run), [&](const Dim &pair) {
    Dim begin = pair * 2 * run, end = min(begin + 2 * run, length);
    Val middle = e.index(min(begin + run, length));
    Vals heads{e.index(begin), middle};
    e.loop(begin, end, heads, [&](const Dim &next) {
      Val i = heads[0], j = heads[1], rightRemains = j < e.index(end);
      Val left = from.load(e.bind(i));
      Val right = from.load(e.bind(choose(rightRemains, j, i)));
      Val takesRight = rightRemains & ((middle <= i) | precedes(right, left));
      to.store(choose(takesRight, right, left), next);
      heads = {choose(takesRight, i, i + 1), choose(takesRight, j + 1, j)};
    });
  });
}

} // namespace

void generateCumulative(Kernel &kernel, CumulativeOp op) {
  Lines lines(kernel.formula, op.getInput(), op.getAxis());
  DType dtype = widened(dtypeOf(op));
  kernel.addStage({lines.counts, 4 * lines.length}, [&](Task &task) {
    Emitter &e = task.e;
    Vals total{e.make<mlir::vector::ExtractOp>(
        identityOf(e, op.getKind(), dtype).value, 0)};
    e.loop(0, lines.length, total, [&](const Dim &i) {
      Val next = task.value(lines.input, lines.at(task, i));
      total[0] = compute(foldOf(op.getKind()), dtype, {total[0], next});
      task.finish(lines.store, lines.at(task, i), total[0]);
    });
  });
}

/// A merge sort of positions, back and forth between two halves of the scratch.
void generateArgSort(Kernel &kernel, ArgSortOp op) {
  Lines lines(kernel.formula, op.getInput(), op.getAxis());
  Dim length = lines.length, halfBytes = length * sizeof(int64_t);
  kernel.addStage({lines.counts, 64 * length, 2 * halfBytes}, [&](Task &task) {
    Emitter &e = task.e;
    auto half = [&](const Dim &pass) {
      return Buffer{e.pointer(task.scratch, pass % 2 * halfBytes, 1),
                    DType::I64};
    };
    auto precedes = [&](Val i, Val j) {
      Val a = task.value(lines.input, lines.at(task, e.bind(i)));
      Val b = task.value(lines.input, lines.at(task, e.bind(j)));
      if (op.getDescending())
        std::swap(a, b);
      return sortsBelow(a, b, dtypeOf(op.getInput()));
    };
    e.loop(0, length, [&](const Dim &i) { half(0).store(e.index(i), i); });
    Dim passes = e.bind(64 - e.make<mlir::math::CountLeadingZerosOp>(
                                 e.index(max(length - 1, 0)).value));
    e.loop(0, passes, [&](const Dim &pass) {
      mergeRuns(half(pass), half(pass + 1), length, e.bind(1 << e.index(pass)),
                precedes);
    });
    e.loop(0, length, [&](const Dim &i) {
      task.finish(lines.store, lines.at(task, i), half(passes).load(i));
    });
  });
}

/// Updates the result in place, so no op may be fused onto it.
void generateScatter(Kernel &kernel, ScatterOp op) {
  generateMap(kernel, op.getInput());
  Formula &formula = kernel.formula;
  int64_t axis = op.getAxis();
  Nest source = formula.variables(shapeOf(op.getIndices())), target = source;
  Dim size = shapeOf(op)[axis];
  target[axis] = formula.variable(size);
  const Element *indices = formula.element(op.getIndices(), source);
  const Element *values = formula.element(op.getValues(), source);
  const Element *store = formula.store(target);
  Nest outer(source.begin(), source.begin() + axis);
  Nest inner(source.begin() + axis, source.end());
  formula.merge(outer);

  Work work{formula.extentsOf(outer), 8 * product(formula.extentsOf(inner))};
  kernel.addStage(work, [&](Task &task) {
    Emitter &e = task.e;
    auto put = [&](const Bindings &from) {
      Val end = e.index(size);
      Val place =
          convert(task.value(indices, from), indices->dtype, DType::I64);
      if (kindOf(indices->dtype) == ScalarKind::Int)
        place = choose(place < 0, place + end, place);
      Dim position = e.bind(choose(place < 0, end, place));
      e.branch({{position, size}}, [&] {
        Bindings to = from.with(target[axis], position);
        Val value = task.value(values, from);
        if (std::optional<ReduceKind> update = op.getUpdate()) {
          Val old =
              task.bufferOf(store).load(store->index.substitute(to.values));
          value = compute(foldOf(*update), store->dtype, {old, value});
        }
        task.finish(store, to, value);
      });
    };
    Vals none;
    task.loops(inner, Bindings().with(outer, task.index), none, put);
  });
}

} // namespace rlx
