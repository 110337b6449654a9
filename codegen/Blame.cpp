#include "codegen/Blame.h"
#include "dialect/Model.h"
#include "ir/Limits.h"

namespace rlx {
namespace {

template <typename... Ops>
bool holdsAny(mlir::ModuleOp module) {
  return llvm::any_of(module.getOps<mlir::func::FuncOp>(), [](auto function) {
    return llvm::any_of(function.getOps(), llvm::IsaPred<Ops...>);
  });
}

} // namespace

void checkCompilable(mlir::ModuleOp module, const PipelineOptions &options) {
  Target::of(options.target);
  modelFunction(module);
  if (holdsAny<KernelOp>(module))
    invalid("the graph is already fused into kernels; compile the one that "
            "it was made from");
}

void blameCompiler(mlir::ModuleOp module, llvm::function_ref<void()> action) {
  if (holdsAny<PackedMatmulOp, WordMatmulOp, DepthwiseConvOp, WinogradConvOp,
               KernelOp>(module))
    return action();
  try {
    reportingOutOfMemory(action);
  } catch (const PastLimit &) {
    throw;
  } catch (const std::exception &error) {
    internalError("{0}", error.what());
  }
}

} // namespace rlx
