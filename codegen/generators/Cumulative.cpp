// Running folds. Lines that lie side by side in memory share vectors, and any
// other takes a scalar loop.

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/generators/Generators.h"
#include "codegen/generators/Lines.h"

namespace rlx {
namespace {

/// In vector operations, for one step.
constexpr int64_t foldCost = 4;
/// Some cache lines of each row, whose totals all stay in registers.
constexpr int64_t vectorsPerTask = 8;

void emitFolds(CumulativeOp op, llvm::ArrayRef<Line> lines) {
  Emitter &e = lines[0].site.e;
  DType dtype = widened(dtypeOf(op));
  Val start = literal(e, identityOf(op.getKind(), dtype), dtype);
  Vals totals(lines.size(), lines[0].at.count ? e.splat(start) : start);
  e.loop(0, shapeOf(op)[op.getAxis()], totals, [&](const Dim &i) {
    for (auto [total, line] : llvm::zip(totals, lines)) {
      total = compute(foldOf(op.getKind()), dtype, {total, line.read(i)});
      line.write(i, total);
    }
  });
}

} // namespace

template <>
void generate(Kernel &kernel, CumulativeOp op) {
  Formula &formula = kernel.formula;
  Shape shape = shapeOf(op);
  int64_t axis = op.getAxis();
  Dim cost = foldCost * shape[axis];
  Lines lines(formula, axis);
  if (product(Shape(shape.begin() + axis + 1, shape.end())) == 1)
    return lines.forEach(kernel, cost, 0,
                         [&](const Line &line) { emitFolds(op, line); });

  Nest outer = lines.others;
  formula.merge(outer);
  Dim inner = outer.back(), breadth = formula.extentOf(inner);
  outer.pop_back();
  int64_t size = vectorsPerTask * kernel.width;
  Grid grid{formula.extentsOf(outer), vectorsPerTask * cost};
  grid.counts.push_back(ceilDiv(breadth, size));
  kernel.addStage(grid, [&](Task &task) {
    task.e.block(task.index.back(), size, breadth, [&](auto vectors) {
      std::vector<Line> sideBySide;
      for (const Lanes &lanes : vectors)
        sideBySide.push_back(
            lines.line(task, task.at(outer).with(inner, lanes)));
      emitFolds(op, sideBySide);
    });
  });
}

} // namespace rlx
