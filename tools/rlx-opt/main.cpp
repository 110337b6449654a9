#include "codegen/Pipeline.h"
#include "dialect/Ops.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<rlx::RlxDialect, mlir::func::FuncDialect>();
  rlx::registerAllPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs rlx's passes on IR\n", registry));
}
