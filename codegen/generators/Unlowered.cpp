// The anchors that target passes replace, or turn into weights.

#include "codegen/generators/Generators.h"
#include "ir/Fail.h"

namespace rlx {

[[noreturn]] static void refuse(mlir::Operation *op) {
  invalid("{0} has no generator; run the passes of rlx-plan first",
          op->getName().getStringRef());
}

template <>
void generate(Kernel &, MatmulOp op) {
  refuse(op);
}

template <>
void generate(Kernel &, WinogradPackOp op) {
  refuse(op);
}

} // namespace rlx
