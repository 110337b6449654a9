// Softmax and the norms. A task computes one row of the input into scratch
// memory, where the later passes find it.

#include "codegen/generators/Row.h"
#include "codegen/emitter/Approximations.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/emitter/Sums.h"
#include "codegen/generators/Generators.h"

namespace rlx {
namespace {

/// In vector operations: of all passes over one vector, and of folding lanes.
constexpr int64_t vectorCost = 16, rowCost = 64;

Vals foldRows(llvm::ArrayRef<Row> rows, ReduceKind kind, RowsSource source) {
  Emitter &e = *rows[0].buffer.base.emitter;
  auto combine = [&](Val a, Val b) {
    return kind == ReduceKind::Max ? choose(a < b, b, a) : a + b;
  };
  Val identity = identityOf(e, kind, rows[0].buffer.dtype);
  // Rows go side by side in attention, whose registers are all taken.
  Folds folds(identity, rows.size(),
              kind == ReduceKind::Sum && rows.size() == 1,
              ceilDiv(rows[0].length, e.width()));
  folds.sweep(rows[0].length, [&](const Lanes &lanes, Vals &results) {
    e.interleave(rows.size(), [&](size_t i) {
      results[i] =
          combine(results[i], e.masked(lanes, source(i, lanes), identity));
    });
  });
  Vals results = folds.results();
  for (Val &result : results)
    result = e.acrossLanes(result, combine);
  return results;
}

/// `body` gets the row, a source for its input, and a sink for its results.
template <typename Body>
void forEachRow(Kernel &kernel, int64_t axis, Body body) {
  Formula &formula = kernel.formula;
  mlir::Value operand = formula.anchor()->getOperand(0);
  DType dtype = widened(dtypeOf(operand));
  Nest outer = formula.variables(shapeOf(operand));
  const Element *input = formula.element(operand, outer);
  const Element *store = formula.store(outer);
  Dim inner = outer[axis], length = formula.extentOf(inner);
  outer.erase(outer.begin() + axis);
  formula.merge(outer);

  auto emitRow = [&](Site &site, const Bindings &at) {
    auto read = [&](const Lanes &lanes) {
      return site.value(input, at.with(inner, lanes));
    };
    auto write = [&](Row::Source result) {
      site.e.sweep(length, [&](const Lanes &lanes) {
        site.finish(store, at.with(inner, lanes), result(lanes));
      });
    };
    body(Row{{site.scratch, dtype}, length}, read, write);
  };
  Dim vectors = ceilDiv(length, kernel.width);
  Grid grid{formula.extentsOf(outer), vectorCost * vectors + rowCost,
            vectors * kernel.width * int64_t(byteSize(dtype))};
  kernel.addStage(grid, [&](Task &task) { emitRow(task, task.at(outer)); });
}

void generateNorm(Kernel &kernel, int64_t axis, Scalar epsilon, bool centred) {
  forEachRow(kernel, axis, [&](Row row, auto read, auto write) {
    DType dtype = row.buffer.dtype;
    Val count =
        convert(row.buffer.base.emitter->index(row.length), DType::I64, dtype);
    auto fill = [&](const Lanes &lanes) {
      return row.write(lanes, read(lanes));
    };
    // The variance has a pass of its own: E[x^2] - E[x]^2 would cancel.
    Val mean = centred ? row.fold(ReduceKind::Sum, fill) / count : Val();
    auto centre = [&](const Lanes &lanes) {
      return centred ? row.read(lanes) - mean : row.read(lanes);
    };
    Val squares = row.fold(ReduceKind::Sum, [&](const Lanes &lanes) {
      Val x = centred ? centre(lanes) : fill(lanes);
      return x * x;
    });
    Val scale = 1 / compute(Function::Sqrt, dtype, squares / count + epsilon);
    write([&](const Lanes &lanes) { return centre(lanes) * scale; });
  });
}

} // namespace

Val Row::read(const Lanes &lanes) const {
  return buffer.load(lanes.begin + Emitter::lane());
}

Val Row::write(const Lanes &lanes, Val value) const {
  buffer.store(value, lanes.begin + Emitter::lane());
  return value;
}

Val Row::fold(ReduceKind kind, Source source) const {
  return foldRows(*this, kind,
                  [&](size_t, const Lanes &lanes) { return source(lanes); })[0];
}

Vals exponentiate(llvm::ArrayRef<Row> rows, RowsSource source, Vals *maxima) {
  Vals largest = foldRows(rows, ReduceKind::Max, [&](size_t i, auto &lanes) {
    return rows[i].write(lanes, source(i, lanes));
  });
  if (maxima)
    *maxima = largest;
  return foldRows(rows, ReduceKind::Sum, [&](size_t i, auto &lanes) {
    return rows[i].write(lanes, quickExp(rows[i].read(lanes) - largest[i]));
  });
}

template <>
void generate(Kernel &kernel, SoftmaxOp op) {
  forEachRow(kernel, op.getAxis(), [](Row row, auto read, auto write) {
    Val scale = 1 / exponentiate(row, [&](size_t, auto &lanes) {
                  return read(lanes);
                })[0];
    write([&](const Lanes &lanes) { return row.read(lanes) * scale; });
  });
}

template <>
void generate(Kernel &kernel, LayerNormOp op) {
  generateNorm(kernel, op.getAxis(), op.getEpsilon(), /*centred=*/true);
}

template <>
void generate(Kernel &kernel, RmsNormOp op) {
  generateNorm(kernel, op.getAxis(), op.getEpsilon(), /*centred=*/false);
}

} // namespace rlx
