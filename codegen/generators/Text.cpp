// Calls one of the runtime's routines for strings.

#include "runtime/text/text.h"
#include "codegen/emitter/Conversions.h"
#include "codegen/generators/Generators.h"

namespace rlx {

template <>
void generate(Kernel &kernel, TextOp op) {
  Formula &formula = kernel.formula;
  struct Vector {
    Dim along;
    const Element *element;
    /// Where in the scratch memory it is copied to, unless it is dense.
    std::optional<Dim> copy;
  };
  std::vector<Vector> vectors;
  Dim scratchBytes = int64_t(sizeof(rlx_text));
  for (mlir::Value operand : op.getOperands()) {
    Dim size = shapeOf(operand)[0], along = formula.variable(size);
    const Element *element = formula.element(operand, {along});
    Vector &vector = vectors.emplace_back(Vector{along, element});
    if (element->kind != Element::Load || !element->bounds.empty() ||
        formula.strideOf(element, along) != Dim(1)) {
      vector.copy = scratchBytes;
      scratchBytes = scratchBytes + size * int64_t(sizeof(int64_t));
    }
  }
  Dim along = formula.variable(shapeOf(op)[0]);
  vectors.push_back({along, formula.store({along})});

  kernel.addStage({{1}, 1, scratchBytes}, [&](Task &task) {
    Emitter &e = task.e;
    Buffer words{task.scratch, DType::I64};
    int64_t word = 0;
    for (const Vector &vector : vectors) {
      Dim size = formula.extentOf(vector.along);
      auto at = [&](const Dim &i) { return Bindings().with(vector.along, i); };
      Buffer dense = vector.copy
                         ? Buffer{e.pointer(task.scratch, *vector.copy, 1),
                                  vector.element->dtype}
                         : task.bufferOf(vector.element)
                               .at(at(0).of(vector.element->index));
      if (vector.copy)
        e.loop(0, size, [&](const Dim &i) {
          dense.store(task.value(vector.element, at(i)), i);
        });
      storePointer(dense.base, task.scratch, word++);
      words.store(e.index(size), word++);
    }
    words.store(literal(e, op.getSetting(), DType::I64), word);
    e.callRuntime("rlx_text_" + op.getRoutine().str(), task.scratch);
  });
}

} // namespace rlx
