#include "codegen/Program.h"
#include "codegen/Blame.h"
#include "codegen/WeightImage.h"
#include "codegen/llvm/Objects.h"
#include "dialect/Bodies.h"
#include "dialect/Weights.h"
#include "passes/target/MemoryPlan.h"
#include "rlx/runtime.h"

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

Program programOf(mlir::func::FuncOp model) {
  Program program;
  program.weights = buildWeightImage(model);
  program.symbols = symbolSources(model);
  BodyIndex index;
  DataSymbols data(model, &index);
  llvm::DenseSet<mlir::Operation *> ahead = guardsAhead(model, data, index);
  program.dataSymbols = data.names;
  program.bufferCount = bufferCountOf(model);
  for (mlir::Operation *op : checksOf(model)) {
    Condition &guard = program.guards.emplace_back(conditionOf(op));
    guard.subject = placed(op->getLoc(), guard.subject);
    program.betsLate |= guard.bet && !ahead.contains(op);
  }
  for (mlir::func::FuncOp function : functionsOf(model))
    for (KernelOp kernel : function.getOps<KernelOp>())
      program.kernels.push_back(summarize(kernel));
  return program;
}

} // namespace

Program Program::compile(mlir::ModuleOp module,
                         const PipelineOptions &options) {
  return lower(module, options, [&](Program &program, const Target &target) {
    program.objects = compileToObjects(module, target, rlx_available_cpus());
  });
}

Program
Program::lower(mlir::ModuleOp module, const PipelineOptions &options,
               llvm::function_ref<void(Program &, const Target &)> finish) {
  checkCompilable(module, options);
  runPasses(module, options, addSpecializingPass, /*verify=*/true);
  Program program;
  blameCompiler(module, [&] {
    runPasses(module, options, addPlanningPasses, /*verify=*/true);
    program = programOf(*module.getOps<mlir::func::FuncOp>().begin());
    // LLVM verifies this code itself.
    runPasses(module, options, addLoweringPasses, /*verify=*/false);
    releaseUnusedWeights(module);
    finish(program, Target::of(options.target));
  });
  return program;
}

} // namespace rlx
