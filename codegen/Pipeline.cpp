#include "codegen/Pipeline.h"
#include "codegen/Passes.h"

#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"

#include <mutex>

namespace rlx {
namespace {

#define GEN_PASS_REGISTRATION
#include "codegen/Passes.h.inc"
#define GEN_PASS_REGISTRATION
#include "passes/target/Passes.h.inc"

struct Flags : mlir::PassPipelineOptions<Flags> {
  Option<unsigned> level{*this, "level",
                         llvm::cl::desc("The level of the portable passes"),
                         llvm::cl::init(2)};
  Option<std::string> cpu{*this, "cpu",
                          llvm::cl::desc("The CPU; the host by default")};
  Option<std::string> triple{
      *this, "target",
      llvm::cl::desc("The triple; by default the code is for this process")};
  Option<std::string> gpu{*this, "gpu",
                          llvm::cl::desc("The traits of a Vulkan device")};
  Option<bool> bf16{*this, "bf16",
                    llvm::cl::desc("Whether products take bf16 operands")};
  Option<bool> winograd{
      *this, "winograd",
      llvm::cl::desc("Whether convs may use Winograd's method"),
      llvm::cl::init(true)};

  PipelineOptions options() const {
    return {{}, {level}, {cpu, triple, gpu}, winograd, bf16};
  }
};

} // namespace

void addSpecializingPass(mlir::OpPassManager &manager,
                         const PipelineOptions &options) {
  SpecializeOptions variant;
  for (const auto &[symbol, value] : options.variant.dims)
    variant.dims.push_back(symbol + "=" + std::to_string(value));
  llvm::append_range(variant.fed, options.variant.fed);
  llvm::append_range(variant.ones, options.variant.ones);
  manager.addPass(createSpecialize(variant));
}

void addPlanningPasses(mlir::OpPassManager &manager,
                       const PipelineOptions &options) {
  const auto &[cpu, triple, gpu] = options.target;
  addPortablePasses(manager, options.optimizations);
  // Before any permute comes between a product and its integers. A shader
  // dequantizes as it reads.
  if (gpu.empty())
    manager.addPass(createLowerQuantization({cpu, triple}));
  // While a pool's axes are as the model has them.
  if (options.optimizations.level >= 2)
    manager.addPass(createSplitPools({cpu, triple, gpu}));
  // While a conv is still one op, whose result has its image's axes.
  manager.addPass(createChannelsLast({cpu, triple, gpu}));
  if (gpu.empty() && options.winograd && options.optimizations.level >= 2)
    manager.addPass(createWinograd({cpu, triple, gpu, options.bf16}));
  manager.addPass(createIm2col({cpu, triple, gpu}));
  manager.addPass(createPack({cpu, triple, gpu, options.bf16}));
  if (options.optimizations.level >= 2) {
    if (gpu.empty())
      manager.addPass(createShareTables());
    // After attention's operands have been rounded to bf16.
    manager.addPass(createSkipHiddenKeys());
  }
  // Last, since only now is it known which tensors are ever stored.
  manager.addPass(createFuse({cpu, triple, gpu}));
  manager.addPass(createPlanMemory());
}

void addGeneratingPass(mlir::OpPassManager &manager,
                       const PipelineOptions &options) {
  const auto &[cpu, triple, gpu] = options.target;
  manager.addPass(createGenerateKernels({cpu, triple, gpu}));
}

void addLoweringPasses(mlir::OpPassManager &manager,
                       const PipelineOptions &options) {
  addGeneratingPass(manager, options);
  manager.addPass(createLowerToLLVM());
}

void registerAllPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    mlir::registerTransformsPasses();
    registerPortablePipeline();
    registerTargetPasses();
    registerCodegenPasses();
    mlir::PassPipelineRegistration<Flags>(
        "rlx-plan", "From a model to fused kernels and planned memory",
        [](mlir::OpPassManager &manager, const Flags &flags) {
          addSpecializingPass(manager, flags.options());
          addPlanningPasses(manager, flags.options());
        });
    mlir::PassPipelineRegistration<Flags>(
        "rlx-compile", "From a model to the LLVM dialect",
        [](mlir::OpPassManager &manager, const Flags &flags) {
          addSpecializingPass(manager, flags.options());
          addPlanningPasses(manager, flags.options());
          addLoweringPasses(manager, flags.options());
        });
  });
}

} // namespace rlx
