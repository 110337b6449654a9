#include "codegen/Program.h"
#include "codegen/Blame.h"
#include "codegen/Passes.h"
#include "codegen/llvm/Objects.h"
#include "dialect/Bodies.h"
#include "dialect/Weights.h"
#include "passes/target/MemoryPlan.h"
#include "rlx/runtime.h"

#include <future>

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

Program programOf(mlir::func::FuncOp model, const Target &target) {
  Program program;
  program.symbols = symbolSources(model);
  program.aliasing = Aliasing::of(model);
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
      program.kernels.push_back(summarize(kernel, target.gpu));
  return program;
}

void lowerToLLVM(mlir::ModuleOp module) {
  // LLVM verifies this code itself.
  runPasses(
      module, {},
      [](mlir::OpPassManager &manager, const PipelineOptions &) {
        manager.addPass(createLowerToLLVM());
      },
      /*verify=*/false);
}

/// `finish` finds the kernels of `module` generated, while the weights are
/// still being written.
Program
generate(mlir::ModuleOp module, const PipelineOptions &options,
         llvm::function_ref<void(Program &, std::future<Tensor> &)> finish) {
  checkCompilable(module, options);
  runPasses(module, options, addSpecializingPass, /*verify=*/true);
  Program program;
  blameCompiler(module, [&] {
    runPasses(module, options, addPlanningPasses, /*verify=*/true);
    mlir::func::FuncOp model = *module.getOps<mlir::func::FuncOp>().begin();
    program = programOf(model, Target::of(options.target));
    WeightWriter writer(model);
    program.weightSpans = writer.spans;
    std::future<Tensor> weights =
        std::async([&] { return std::move(writer).write(); });
    runPasses(module, options, addGeneratingPass, /*verify=*/false);
    releaseUnusedWeights(module);
    finish(program, weights);
  });
  return program;
}

} // namespace

Program Program::compile(mlir::ModuleOp module,
                         const PipelineOptions &options) {
  return generate(module, options, [&](Program &program, auto &weights) {
    program.objects = compileInPieces(module, Target::of(options.target),
                                      rlx_available_cpus(), lowerToLLVM);
    program.weights = weights.get();
  });
}

Program
Program::lower(mlir::ModuleOp module, const PipelineOptions &options,
               llvm::function_ref<void(Program &, const Target &)> finish) {
  return generate(module, options, [&](Program &program, auto &weights) {
    lowerToLLVM(module);
    program.weights = weights.get();
    finish(program, Target::of(options.target));
  });
}

} // namespace rlx
