#include "codegen/Passes.h"
#include "codegen/entry/EntryPoints.h"
#include "codegen/generators/Generators.h"
#include "codegen/gpu/Generators.h"
#include "codegen/gpu/Submissions.h"
#include "dialect/Kernels.h"
#include "dialect/Model.h"
#include "passes/target/GpuOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace rlx {

#define GEN_PASS_DEF_GENERATEKERNELS
#include "codegen/Passes.h.inc"

namespace {

void generateForCpu(Kernel &kernel) {
  if (AnchorOp anchor = anchorOf(kernel.op))
    visitAnchor(anchor, [&](auto op) { generate(kernel, op); });
  else
    generateMap(kernel);
}

void generateStages(Kernel &kernel) {
  const std::optional<Gpu> &gpu = kernel.target.gpu;
  if (product(shapeOf(kernel.op.getResult(0))) == 0)
    return;
  if (!gpu)
    generateForCpu(kernel);
  else if (suitsGpu(kernel.op, *gpu))
    generateShaders(kernel);
  else
    runOnHost(kernel, [&] { generateForCpu(kernel); });
}

struct GenerateKernels : ForTarget<impl::GenerateKernelsBase<GenerateKernels>> {
  using ForTarget::ForTarget;

  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    ForTarget::getDependentDialects(registry);
    // It takes milliseconds to load.
    if (!gpu.empty())
      registry.insert<mlir::spirv::SPIRVDialect>();
  }

  void run(mlir::func::FuncOp model) override {
    // The model came first, and its code includes that of the bodies.
    if (model.isPrivate())
      return model.erase();
    const Target &target = this->target();
    Schedule schedule = Schedule::of(modelFunction(getOperation()));
    if (target.gpu)
      adaptToGpu(schedule);
    Stages stages;
    for (const Schedule::Routine &routine : schedule.routines) {
      Kernel kernel(routine, target, getOperation());
      blame(kernel.op.getLoc(), [&] { generateStages(kernel); });
      stages.push_back(std::move(kernel.stages));
    }
    emitSizes(model, schedule, stages);
    emitRun(model, schedule, stages);
    model.erase();
  }
};

} // namespace
} // namespace rlx
