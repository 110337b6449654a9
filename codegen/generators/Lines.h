// For anchors that treat each line along one axis by itself.

#ifndef RLX_CODEGEN_GENERATORS_LINES_H
#define RLX_CODEGEN_GENERATORS_LINES_H

#include "codegen/emitter/Conversions.h"
#include "codegen/emitter/Kernel.h"

namespace rlx {

/// One line of an anchor's input, and of its result. A position is a Dim or
/// Lanes.
struct Line {
  Val read(const auto &position) const {
    return site.value(input, at.with(along, position));
  }
  void write(const auto &position, Val value) const {
    site.finish(store, at.with(resultAlong, position), value);
  }

  Site &site;
  Bindings at;
  Dim along, resultAlong;
  const Element *input, *store;
};

/// All the lines of the anchor's first operand.
struct Lines {
  Lines(Formula &formula, int64_t axis) {
    mlir::Value tensor = formula.anchor()->getOperand(0);
    others = formula.variables(shapeOf(tensor));
    input = formula.element(tensor, others);
    along = others[axis];
    others[axis] = resultAlong =
        formula.variable(shapeOf(formula.anchor()->getResult(0))[axis]);
    store = formula.store(others);
    others.erase(others.begin() + axis);
  }

  Line line(Site &site, const Bindings &at) const {
    return {site, at, along, resultAlong, input, store};
  }

  /// Adds a stage with one task for each line.
  void forEach(Kernel &kernel, const Dim &cost, const Dim &scratchBytes,
               llvm::function_ref<void(const Line &)> emit) {
    kernel.formula.merge(others);
    kernel.addStage({kernel.formula.extentsOf(others), cost, scratchBytes},
                    [&](Task &task) { emit(line(task, task.at(others))); });
  }

  /// The variables of the other axes.
  Nest others;
  Dim along, resultAlong;
  const Element *input, *store;
};

/// Where an element of `indices` points in a line of `size`. One that is out of
/// range gives a position past the end.
inline Dim positionIn(Site &site, const Element *indices, const Bindings &at,
                      const Dim &size) {
  Val end = site.e.wideIndex(size);
  Val place = convert(site.value(indices, at), indices->dtype, DType::I64);
  if (kindOf(indices->dtype) == ScalarKind::Int)
    place = choose(place < 0, place + end, place);
  return site.e.bindWide(choose(place < 0, end, place));
}

} // namespace rlx

#endif // RLX_CODEGEN_GENERATORS_LINES_H
