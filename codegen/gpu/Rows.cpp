// Reductions, softmax and the norms. A team takes one line, and reads it again
// for each pass, from the device's cache.

#include "codegen/emitter/Approximations.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Functions.h"
#include "codegen/emitter/Sums.h"
#include "codegen/gpu/Generators.h"
#include "codegen/gpu/Team.h"

namespace rlx {
namespace {

/// The anchor's input, with `axes` as the lines.
struct Rows {
  Rows(Kernel &kernel, llvm::ArrayRef<int64_t> axes) {
    Formula &formula = kernel.formula;
    mlir::Value operand = formula.anchor()->getOperand(0);
    dtype = widened(dtypeOf(operand));
    Nest index = formula.variables(shapeOf(operand));
    for (auto [axis, variable] : llvm::enumerate(index)) {
      bool isFolded = llvm::is_contained(axes, int64_t(axis));
      (isFolded ? along : work.lines).push_back(variable);
      if (formula.extentOf(variable) != 1)
        work.isAlong = isFolded;
    }
    input = formula.element(operand, index);
    store = formula.store(index);
    formula.merge(work.lines);
    formula.merge(along);
    work.length = product(formula.extentsOf(along));
  }

  Val read(Team &team, const Dim &position) const {
    return team.s.value(input, pointAt(team.s, along, position, team.at));
  }

  Val fold(Team &team, ReduceKind kind,
           llvm::function_ref<Val(Val)> term = std::identity()) const {
    return team.fold(kind, dtype, [&](const Dim &position) {
      return term(read(team, position));
    });
  }

  void write(Team &team, llvm::function_ref<Val(Val)> result) const {
    team.forEachPosition([&](const Dim &position) {
      team.s.finish(store, pointAt(team.s, along, position, team.at),
                    result(read(team, position)));
    });
  }

  TeamWork work{.isAlong = true};
  Nest along;
  DType dtype;
  const Element *input, *store;
};

void shadeNorm(Kernel &kernel, int64_t axis, Scalar epsilon, bool centred) {
  Rows rows(kernel, axis);
  Team::forEachLine(kernel, rows.work, [&](Team &team) {
    auto average = [&](llvm::function_ref<Val(Val)> term) {
      return meanOf(rows.fold(team, ReduceKind::Sum, term), rows.work.length,
                    rows.dtype);
    };
    Val mean = centred ? average(std::identity()) : Val();
    auto centre = [&](Val x) { return centred ? x - mean : x; };
    Val variance = average([&](Val x) {
      x = centre(x);
      return x * x;
    });
    Val scale = 1 / compute(Function::Sqrt, rows.dtype, variance + epsilon);
    rows.write(team, [&](Val x) { return centre(x) * scale; });
  });
}

} // namespace

void shade(Kernel &kernel, ReduceOp op) {
  Rows rows(kernel, op.getAxes());
  Team::forEachLine(kernel, rows.work, [&](Team &team) {
    Val result = rows.fold(team, op.getKind());
    if (op.getKind() == ReduceKind::Mean)
      result = meanOf(result, rows.work.length, rows.dtype);
    team.once([&] { team.s.finish(rows.store, team.at, result); });
  });
}

void shade(Kernel &kernel, SoftmaxOp op) {
  Rows rows(kernel, op.getAxis());
  Team::forEachLine(kernel, rows.work, [&](Team &team) {
    Val largest = rows.fold(team, ReduceKind::Max);
    auto weigh = [&](Val x) { return quickExp(x - largest); };
    Val scale = 1 / rows.fold(team, ReduceKind::Sum, weigh);
    rows.write(team, [&](Val x) { return weigh(x) * scale; });
  });
}

void shade(Kernel &kernel, LayerNormOp op) {
  shadeNorm(kernel, op.getAxis(), op.getEpsilon(), /*centred=*/true);
}

void shade(Kernel &kernel, RmsNormOp op) {
  shadeNorm(kernel, op.getAxis(), op.getEpsilon(), /*centred=*/false);
}

} // namespace rlx
