#include "codegen/Program.h"
#include "codegen/WeightImage.h"
#include "dialect/Weights.h"

#include "llvm/ADT/StringExtras.h"

namespace rlx {
namespace {

void runPasses(mlir::ModuleOp module, const PipelineOptions &options,
               decltype(addPlanningPasses) addPasses, bool verify) {
  mlir::PassManager manager(module.getContext());
  manager.enableVerifier(verify);
  addPasses(manager, options);
  throwOnFailure(*module.getContext(), Error::Kind::Internal,
                 [&] { return manager.run(module); });
}

/// The multiplications and additions of an op that sums products.
Dim flopsOf(mlir::Operation &op) {
  if (mlir::isa<PackedMatmulOp, DepthwiseConvOp>(op))
    return 2 * product(shapeOf(op.getResult(0))) *
           shapeOf(op.getOperand(1)).end()[-2];
  return 0;
}

KernelSummary summarize(KernelOp kernel) {
  KernelSummary summary{describe(kernel.getLoc()), "",
                        typeOf(kernel.getResult(0))};
  std::vector<llvm::StringRef> names;
  for (mlir::Operation &op : kernel.getBody()->without_terminator()) {
    if (!op.hasTrait<trait::View>())
      names.push_back(op.getName().stripDialect());
    summary.flops = summary.flops + flopsOf(op);
  }
  summary.ops = names.empty() ? "copy" : llvm::join(names, " ");
  for (mlir::Value tensor :
       llvm::concat<mlir::Value>(kernel.getOperands(), kernel.getResults()))
    summary.bytes = summary.bytes + product(shapeOf(tensor)) *
                                        int64_t(byteSize(dtypeOf(tensor)));
  return summary;
}

} // namespace

Program Program::compile(mlir::ModuleOp module,
                         const PipelineOptions &options) {
  Target target = Target::forCpu(options.cpu);
  mlir::func::FuncOp model = modelFunction(module);
  runPasses(module, options, addPlanningPasses, /*verify=*/true);

  Program program;
  program.weights = buildWeightImage(model);
  program.symbols = symbolSources(model);
  for (GuardOp guard : model.getOps<GuardOp>())
    program.guards.push_back({guard.getRelation(), guard.getSides()[0],
                              guard.getSides()[1],
                              placed(guard.getLoc(), guard.getSubject().str()),
                              guard.getLhsShape(), guard.getRhsShape()});
  for (KernelOp kernel : model.getOps<KernelOp>())
    program.kernels.push_back(summarize(kernel));

  // LLVM verifies this code itself.
  runPasses(module, options, addLoweringPasses, /*verify=*/false);
  releaseUnusedWeights(module);
  program.code = loadCode(module, target, rlx_available_cpus());
  return program;
}

} // namespace rlx
