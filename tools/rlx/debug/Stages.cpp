#include "tools/rlx/debug/Stages.h"

#include "api/Files.h"
#include "builder/GraphAccess.h"
#include "codegen/Blame.h"
#include "codegen/Passes.h"
#include "codegen/Reproducer.h"
#include "codegen/gpu/Dispatch.h"
#include "codegen/llvm/Objects.h"
#include "ir/Fail.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

namespace rlx::cli {
namespace {

using detail::GraphAccess;

/// A local scope has no resources, and each op's node stands beside it.
mlir::OpPrintingFlags printingFlags(bool withNodes) {
  constexpr int64_t maxElements = 64;
  return mlir::OpPrintingFlags()
      .useLocalScope()
      .elideLargeElementsAttrs(maxElements)
      .enableDebugInfo(withNodes);
}

/// Those that follow rlx-specialize.
void addPassesUntil(Stage stage, mlir::OpPassManager &manager,
                    const PipelineOptions &options) {
  if (stage == Stage::Optimized)
    addPortablePasses(manager, options.optimizations);
  if (stage >= Stage::Fused)
    addPlanningPasses(manager, options);
  if (stage == Stage::Kernels)
    addGeneratingPass(manager, options);
  if (stage > Stage::Kernels)
    addLoweringPasses(manager, options);
}

void printNative(Stage stage, mlir::ModuleOp lowered, const Target &target,
                 llvm::raw_ostream &out) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = toLLVMIR(lowered, target, context);
  if (stage == Stage::Llvm)
    return module->print(out, nullptr);
  std::unique_ptr<llvm::TargetMachine> machine = target.createMachine();
  llvm::buffer_ostream assembly(out);
  llvm::legacy::PassManager manager;
  if (machine->addPassesToEmitFile(manager, assembly, nullptr,
                                   llvm::CodeGenFileType::AssemblyFile))
    internalError("LLVM cannot print assembly for {0}", target.triple);
  manager.run(*module);
}

} // namespace

Graph compileUntil(Stage stage, const Graph &graph,
                   const PipelineOptions &options, llvm::raw_ostream *trace) {
  Graph copy = graph.clone();
  mlir::ModuleOp module = GraphAccess::module(copy);
  if (stage == Stage::Imported)
    return copy;
  checkCompilable(module, options);
  auto run = [&](AddPasses addPasses) {
    mlir::PassManager manager(module.getContext());
    addPasses(manager);
    if (trace)
      manager.enableIRPrinting(
          [](auto...) { return false; }, [](auto...) { return true; },
          /*printModuleScope=*/false, /*printAfterOnlyOnChange=*/true,
          /*printAfterOnlyOnFailure=*/false, *trace,
          printingFlags(/*withNodes=*/true));
    throwOnFailure(*module.getContext(), Error::Kind::Internal,
                   [&] { return manager.run(module); });
  };
  auto first = [&](mlir::OpPassManager &manager) {
    addSpecializingPass(manager, options);
  };
  auto rest = [&](mlir::OpPassManager &manager) {
    addPassesUntil(stage, manager, options);
  };
  auto all = [&](mlir::OpPassManager &manager) {
    first(manager);
    rest(manager);
  };
  reproducibly(GraphAccess::module(graph), all, [&] {
    run(first);
    blameCompiler(module, [&] { run(rest); });
  });
  return copy;
}

void writeShaders(const Graph &graph, const PipelineOptions &options,
                  const std::filesystem::path &folder) {
  Graph compiled = compileUntil(Stage::Kernels, graph, options);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    invalid("cannot create the folder '{0}': {1}", folder.string(),
            error.message());
  for (auto [name, code] : shadersOf(GraphAccess::module(compiled)))
    writeFile(folder / name.str(), {code});
}

void printStage(Stage stage, const Graph &graph, const PipelineOptions &options,
                llvm::raw_ostream &out) {
  Target target = Target::of(options.target);
  if (stage == Stage::Passes) {
    out << "// -----// IR as imported //----- //\n";
    printStage(Stage::Imported, graph, options, out);
    out << "\n";
    compileUntil(stage, graph, options, &out);
    return;
  }
  Graph compiled = compileUntil(stage, graph, options);
  mlir::ModuleOp module = GraphAccess::module(compiled);
  if (stage > Stage::Kernels)
    return reproducibly(GraphAccess::module(graph), options, [&] {
      blameCompiler(module, [&] { printNative(stage, module, target, out); });
    });
  module.print(out, printingFlags(/*withNodes=*/stage != Stage::Kernels));
  out << "\n";
}

} // namespace rlx::cli
