// A pass for rlx-opt, loaded as a plugin:
//   rlx-opt model.mlir --load-pass-plugin=libsquares.so
//           --pass-pipeline='builtin.module(squares-to-powers)'

#include <dialect/Builder.h>
#include <passes/ModelPass.h>

#include <mlir/Tools/Plugins/PassPlugin.h>

namespace {

struct SquaresToPowers : rlx::ModelPass<SquaresToPowers> {
  static constexpr llvm::StringLiteral name = "squares-to-powers";
  static constexpr llvm::StringLiteral description =
      "Rewrites x * x as x to the power of 2";

  void run(mlir::func::FuncOp function) {
    function.walk([](rlx::MulOp product) {
      if (product.getLhs() != product.getRhs())
        return;
      product.replaceAllUsesWith(rlx::Builder(product).apply(
          rlx::Function::Pow, product.getLhs(), rlx::Scalar(2)));
      product.erase();
    });
  }
};

} // namespace

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "squares", "1",
          [] { mlir::PassRegistration<SquaresToPowers>(); }};
}
