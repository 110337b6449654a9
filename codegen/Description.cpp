#include "codegen/Description.h"

namespace rlx {

Interface Interface::of(mlir::func::FuncOp model,
                        const Specialization &variant) {
  Interface interface;
  for (auto [i, type] : llvm::enumerate(model.getArgumentTypes())) {
    std::string name = inputName(model, i);
    bool isFrozen =
        model.getArgAttr(i, defaultAttrName) && !variant.fed.contains(name);
    interface.inputs.push_back({name, typeOf(type), isFrozen});
  }
  for (auto [i, type] : llvm::enumerate(model.getResultTypes()))
    interface.outputs.push_back({outputName(model, i), typeOf(type)});
  return interface;
}

} // namespace rlx
