#include "codegen/Program.h"
#include "codegen/WeightImage.h"
#include "dialect/Bodies.h"
#include "dialect/Weights.h"
#include "ir/Fail.h"
#include "passes/target/MemoryPlan.h"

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
  // As many as a direct conv would take.
  if (mlir::isa<WinogradConvOp>(op))
    return 18 * product(shapeOf(op.getResult(0))) *
           shapeOf(op.getOperand(0)).back();
  if (auto attention = mlir::dyn_cast<AttentionOp>(op)) {
    Shape key = shapeOf(attention.getKey()), rows = shapeOf(attention);
    Dim perKey = key.back() + std::exchange(rows.back(), 1);
    return 2 * product(rows) * key.end()[-2] * perKey;
  }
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
  summary.isInBody = kernel->getParentOfType<mlir::func::FuncOp>().isPrivate();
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
  // Nothing checks that a kernel or a place made elsewhere is sound.
  for (auto function : module.getOps<mlir::func::FuncOp>())
    if (!function.getOps<KernelOp>().empty())
      invalid("the graph is already fused into kernels; compile the one that "
              "it was made from");
  runPasses(module, options, addPlanningPasses, /*verify=*/true);

  Program program;
  program.weights = buildWeightImage(model);
  program.symbols = symbolSources(model);
  program.dataSymbols = DataSymbols(model).names;
  program.bufferCount = bufferCountOf(model);
  for (mlir::Operation *op : checksOf(model)) {
    Condition &guard = program.guards.emplace_back(conditionOf(op));
    guard.subject = placed(op->getLoc(), guard.subject);
  }
  for (mlir::func::FuncOp function : functionsOf(model))
    for (KernelOp kernel : function.getOps<KernelOp>())
      program.kernels.push_back(summarize(kernel));

  // LLVM verifies this code itself.
  runPasses(module, options, addLoweringPasses, /*verify=*/false);
  releaseUnusedWeights(module);
  program.code = loadCode(module, target, rlx_available_cpus());
  return program;
}

} // namespace rlx
