#include "dialect/Ops.h"
#include "passes/Passes.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<rlx::RlxDialect, mlir::func::FuncDialect>();
  rlx::registerPortablePasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs rlx's passes on IR\n", registry));
}
