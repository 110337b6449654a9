// Ops whose elements along one axis depend on each other. Their loops along
// that axis are scalar.

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/generators/Generators.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace rlx {
namespace {

/// In vector operations, for one element. A sort passes over each many times.
constexpr int64_t foldCost = 4, scatterCost = 8, sortCost = 64;

/// One line of an anchor's input along an axis, and of its result.
struct Line {
  Val read(const Dim &position) const {
    return site.value(input, at.with(along, position));
  }
  void write(const Dim &position, Val value) const {
    site.finish(store, at.with(along, position), value);
  }

  Site &site;
  Bindings at;
  Dim along;
  const Element *input, *store;
};

/// Adds a stage with one task for each line.
void forEachLine(Kernel &kernel, int64_t axis, const Dim &cost,
                 const Dim &scratchBytes,
                 llvm::function_ref<void(const Line &)> emit) {
  Formula &formula = kernel.formula;
  mlir::Value tensor = formula.anchor()->getOperand(0);
  Nest others = formula.variables(shapeOf(tensor));
  const Element *input = formula.element(tensor, others);
  const Element *store = formula.store(others);
  Dim along = others[axis];
  others.erase(others.begin() + axis);
  formula.merge(others);
  kernel.addStage(
      {formula.extentsOf(others), cost, scratchBytes},
      [&](Task &task) { emit({task, task.at(others), along, input, store}); });
}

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

template <>
void generate(Kernel &kernel, CumulativeOp op) {
  DType dtype = widened(dtypeOf(op));
  Dim length = shapeOf(op)[op.getAxis()];
  forEachLine(kernel, op.getAxis(), foldCost * length, 0, [&](auto &line) {
    Emitter &e = line.site.e;
    Vals total{literal(e, identityOf(op.getKind(), dtype), dtype)};
    e.loop(0, length, total, [&](const Dim &i) {
      total[0] = compute(foldOf(op.getKind()), dtype, {total[0], line.read(i)});
      line.write(i, total[0]);
    });
  });
}

/// A merge sort of positions, back and forth between two halves of the scratch.
template <>
void generate(Kernel &kernel, ArgSortOp op) {
  Dim length = shapeOf(op)[op.getAxis()], halfBytes = length * sizeof(int64_t);
  auto sort = [&](const Line &line) {
    Emitter &e = line.site.e;
    auto half = [&](const Dim &pass) {
      return Buffer{e.pointer(line.site.scratch, pass % 2 * halfBytes, 1),
                    DType::I64};
    };
    auto precedes = [&](Val i, Val j) {
      Val a = line.read(e.bind(i)), b = line.read(e.bind(j));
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
    e.loop(0, length,
           [&](const Dim &i) { line.write(i, half(passes).load(i)); });
  };
  forEachLine(kernel, op.getAxis(), sortCost * length, 2 * halfBytes, sort);
}

/// Copies the input to the result, and updates it there.
template <>
void generate(Kernel &kernel, ScatterOp op) {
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

  auto put = [&](Site &site, const Bindings &from) {
    Emitter &e = site.e;
    Val end = e.index(size);
    Val place = convert(site.value(indices, from), indices->dtype, DType::I64);
    if (kindOf(indices->dtype) == ScalarKind::Int)
      place = choose(place < 0, place + end, place);
    Dim position = e.bind(choose(place < 0, end, place));
    e.branch({{position, size}}, [&] {
      Bindings to = from.with(target[axis], position);
      Val value = site.value(values, from);
      if (std::optional<ReduceKind> update = op.getUpdate()) {
        Val old = site.bufferOf(store).load(to.of(store->index));
        value = compute(foldOf(*update), store->dtype, {old, value});
      }
      site.finish(store, to, value);
    });
  };
  Grid grid{formula.extentsOf(outer),
            scatterCost * product(formula.extentsOf(inner))};
  kernel.addStage(grid, [&](Task &task) {
    Vals none;
    task.loops(inner, task.at(outer), none,
               [&](const Bindings &from) { put(task, from); });
  });
}

} // namespace rlx
