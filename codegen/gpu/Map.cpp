// Elementwise ops and copies, and the choice of a generator for all else.

#include "codegen/gpu/Generators.h"
#include "dialect/Kernels.h"
#include "ir/Fail.h"

namespace rlx {

/// Several loads in flight hide more of the memory's latency.
static constexpr int64_t elementsPerThread = 4;

void shadeMap(Kernel &kernel, mlir::Value copied) {
  Formula &formula = kernel.formula;
  Nest nest = formula.variables(shapeOf(kernel.op.getResult(0)));
  const Element *input = copied ? formula.element(copied, nest) : nullptr;
  const Element *store = formula.store(nest);
  formula.merge(nest);
  forEachPoint(kernel, nest, elementsPerThread,
               [&](Shader &s, const Bindings &at) {
                 s.finish(store, at, input ? s.value(input, at) : Val());
               });
}

void generateShaders(Kernel &kernel) {
  AnchorOp anchor = anchorOf(kernel.op);
  if (!anchor)
    return shadeMap(kernel);
  visitAnchor(anchor, [&](auto op) {
    if constexpr (requires { shade(kernel, op); })
      shade(kernel, op);
    else
      internalError("{0} has no shader", op->getName().getStringRef());
  });
}

} // namespace rlx
