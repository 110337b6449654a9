#include "codegen/Pipeline.h"
#include "dialect/saved/Forms.h"
#include "dialect/saved/Version.h"
#include "ir/Fail.h"

#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/ToolOutputFile.h"

/// MLIR's own driver would read a saved file without checking it.
static mlir::LogicalResult run(llvm::StringRef input, llvm::StringRef output,
                               mlir::DialectRegistry &registry,
                               const mlir::MlirOptMainConfig &config) {
  std::string problem;
  auto source = mlir::openInputFile(input, &problem);
  auto target = source ? mlir::openOutputFile(output, &problem) : nullptr;
  if (!target)
    rlx::invalid("{0}", problem);
  if (input.ends_with_insensitive(".rlx") ||
      rlx::isSavedBytecode(source->getBuffer()))
    source = rlx::checkedBytecode(std::move(source));
  else
    rlx::versionOfText(source->getBuffer());
  if (failed(
          mlir::MlirOptMain(target->os(), std::move(source), registry, config)))
    return mlir::failure();
  target->keep();
  return mlir::success();
}

int main(int argc, char **argv) {
  llvm::InitLLVM llvm(argc, argv);
  mlir::DialectRegistry registry;
  registry.insert<rlx::RlxDialect, mlir::func::FuncDialect>();
  registry.addExtension(+[](mlir::MLIRContext *, rlx::RlxDialect *dialect) {
    rlx::addBytecodeVersion(*dialect);
  });
  rlx::registerAllPasses();
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "Runs rlx's passes on IR\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    input = "/dev/null";
  try {
    return mlir::asMainReturnCode(run(input, output, registry, config));
  } catch (const std::exception &error) {
    llvm::errs() << input << ": error: " << error.what() << "\n";
    return 1;
  }
}
