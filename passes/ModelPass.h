#ifndef RLX_PASSES_MODELPASS_H
#define RLX_PASSES_MODELPASS_H

#include "dialect/Model.h"

#include "mlir/Pass/Pass.h"

namespace rlx {

/// The base of a pass over each function of a module. `Derived` has the
/// constants `name` and `description`, and a method `run(FuncOp)` that may
/// throw an Error.
template <typename Derived>
class ModelPass
    : public mlir::PassWrapper<Derived, mlir::OperationPass<mlir::ModuleOp>> {
public:
  // Passes live in anonymous namespaces, where MLIR cannot name their types.
  static mlir::TypeID resolveTypeID() {
    static mlir::SelfOwningTypeID id;
    return id;
  }

  llvm::StringRef getArgument() const final { return Derived::name; }
  llvm::StringRef getDescription() const final { return Derived::description; }

  void runOnOperation() final {
    mlir::ModuleOp module = this->getOperation();
    for (auto function : llvm::to_vector(module.getOps<mlir::func::FuncOp>())) {
      auto run = [&] { static_cast<Derived *>(this)->run(function); };
      if (!function.isExternal() && failed(emitOnThrow(function.getLoc(), run)))
        return this->signalPassFailure();
    }
  }

protected:
  // NOLINTBEGIN(bugprone-crtp-constructor-accessibility): for TargetPass.
  ModelPass() = default;
  ModelPass(const ModelPass &) = default;
  // NOLINTEND(bugprone-crtp-constructor-accessibility)
};

} // namespace rlx

#endif // RLX_PASSES_MODELPASS_H
