// Reductions. The lanes follow the input's last axis: if that axis stays they
// hold separate results, and if it is reduced they are folded at the end.

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/generators/Generators.h"

namespace rlx {
namespace {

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
  }

  void generate() { lastAxisIsReduced ? foldLanes() : keepLanes(); }

private:
  Val fold(Val sum, Val next) const {
    return compute(foldOf(kind), dtype, {sum, next});
  }

  void finish(Task &task, const Bindings &at, Val sum) const {
    if (kind == ReduceKind::Mean) {
      // A narrow integer could not hold the count.
      DType wide = isFloat(dtype) || dtype == DType::U64 ? dtype : DType::I64;
      Val divisor = convert(task.e.index(count), DType::I64, wide);
      sum = compute(Function::Div, wide, {convert(sum, dtype, wide), divisor});
      sum = convert(sum, wide, dtype);
    }
    task.finish(store, at, sum);
  }

  void foldLanes() {
    Dim inner = reduced.back();
    reduced.pop_back();
    Work work{formula.extentsOf(kept), 4 * ceilDiv(count, kernel.width)};
    kernel.addStage(work, [&](Task &task) {
      Emitter &e = task.e;
      Bindings result = Bindings().with(kept, task.index);
      Val identity = identityOf(e, kind, dtype);
      Vals sum{identity};
      task.loops(reduced, result, sum, [&](const Bindings &row) {
        e.sweep(formula.extentOf(inner), sum, [&](const Lanes &lanes) {
          Val next = task.value(input, row.with(inner, lanes));
          sum[0] = fold(sum[0], e.masked(lanes, next, identity));
        });
      });
      finish(task, result,
             e.acrossLanes(sum[0], [&](Val a, Val b) { return fold(a, b); }));
    });
  }

  void keepLanes() {
    constexpr int64_t vectorsPerTask = 4;
    int64_t size = vectorsPerTask * kernel.width;
    Dim inner = kept.back(), length = formula.extentOf(inner);
    kept.pop_back();
    Shape counts = formula.extentsOf(kept);
    counts.push_back(ceilDiv(length, size));
    kernel.addStage({counts, 2 * vectorsPerTask * count}, [&](Task &task) {
      Bindings results = Bindings().with(kept, task.index);
      task.e.block(task.index.back(), size, length, [&](auto vectors) {
        Vals sums(vectors.size(), identityOf(task.e, kind, dtype));
        task.loops(reduced, results, sums, [&](const Bindings &row) {
          for (auto [sum, lanes] : llvm::zip(sums, vectors))
            sum = fold(sum, task.value(input, row.with(inner, lanes)));
        });
        for (auto [sum, lanes] : llvm::zip(sums, vectors))
          finish(task, results.with(inner, lanes), sum);
      });
    });
  }

  Kernel &kernel;
  Formula &formula;
  ReduceKind kind;
  DType dtype;
  Nest kept, reduced;
  Dim count;
  bool lastAxisIsReduced = true;
  const Element *input, *store;
};

} // namespace

void generateReduce(Kernel &kernel, ReduceOp op) {
  Reduction(kernel, op).generate();
}

} // namespace rlx
