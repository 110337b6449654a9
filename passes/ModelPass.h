#ifndef RLX_PASSES_MODELPASS_H
#define RLX_PASSES_MODELPASS_H

#include "dialect/Model.h"

#include "mlir/Pass/Pass.h"

namespace rlx {

/// Gives `run` each function of `module`, and emits an Error that it throws.
inline mlir::LogicalResult
runOnFunctions(mlir::ModuleOp module,
               llvm::function_ref<void(mlir::func::FuncOp)> run) {
  for (auto function : llvm::to_vector(module.getOps<mlir::func::FuncOp>()))
    if (!function.isExternal() &&
        failed(emitOnThrow(function.getLoc(), [&] { run(function); })))
      return mlir::failure();
  return mlir::success();
}

/// The base of the passes in the tables that PassBase.td serves.
class FunctionsPass : public mlir::OperationPass<mlir::ModuleOp> {
protected:
  using OperationPass::OperationPass;

  /// May throw an Error.
  virtual void run(mlir::func::FuncOp function) = 0;

  void runOnOperation() final {
    if (failed(runOnFunctions(getOperation(), [&](auto each) { run(each); })))
      signalPassFailure();
  }
};

/// The same for a pass that is in no table, as in a plugin. `Derived` has the
/// constants `name` and `description`, and a method `run(FuncOp)`.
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
    auto run = [&](auto each) { static_cast<Derived *>(this)->run(each); };
    if (failed(runOnFunctions(this->getOperation(), run)))
      this->signalPassFailure();
  }
};

} // namespace rlx

#endif // RLX_PASSES_MODELPASS_H
