#include "codegen/llvm/Objects.h"
#include "codegen/llvm/Take.h"
#include "dialect/Model.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/SplitModule.h"

#include <future>

namespace rlx {
namespace {

/// Starting a thread and a back end is not worth less work than this.
constexpr unsigned instructionsPerThread = 2000;

/// An LLVM context serves one thread, so each part travels as bitcode.
std::string compilePart(const std::string &bitcode, const Target &target) {
  llvm::LLVMContext context;
  auto part = take(llvm::parseBitcodeFile({bitcode, "part"}, context));
  return compileToObject(*part, target);
}

} // namespace

std::unique_ptr<llvm::Module> toLLVMIR(mlir::ModuleOp source,
                                       const Target &target,
                                       llvm::LLVMContext &context) {
  mlir::registerBuiltinDialectTranslation(*source.getContext());
  mlir::registerLLVMDialectTranslation(*source.getContext());
  std::unique_ptr<llvm::Module> module;
  throwOnFailure(*source.getContext(), Error::Kind::Internal, [&] {
    module = mlir::translateModuleToLLVMIR(source, context);
    return mlir::success(module != nullptr);
  });
  std::unique_ptr<llvm::TargetMachine> machine = target.createMachine();
  module->setDataLayout(machine->createDataLayout());
  module->setTargetTriple(machine->getTargetTriple());
  for (llvm::Function &function : *module) {
    function.setDoesNotThrow();
    // MLIR's polynomials insist on it, and a CPU without it would call libm.
    if (function.getIntrinsicID() == llvm::Intrinsic::fma)
      function.replaceAllUsesWith(llvm::Intrinsic::getOrInsertDeclaration(
          module.get(), llvm::Intrinsic::fmuladd, function.getReturnType()));
  }
  return module;
}

std::string compileToObject(llvm::Module &module, const Target &target) {
  return take(llvm::orc::SimpleCompiler(*target.createMachine())(module))
      ->getBuffer()
      .str();
}

std::vector<std::string> compileToObjects(mlir::ModuleOp source,
                                          const Target &target,
                                          unsigned threads) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = toLLVMIR(source, target, context);
  std::vector<std::future<std::string>> parts;
  llvm::SplitModule(
      *module,
      std::clamp(module->getInstructionCount() / instructionsPerThread, 1U,
                 threads),
      [&](std::unique_ptr<llvm::Module> part) {
        // The parts may be loaded too far apart for a 32-bit offset.
        for (llvm::GlobalValue &value : part->global_values()) {
          value.setVisibility(llvm::GlobalValue::DefaultVisibility);
          value.setDSOLocal(value.hasLocalLinkage());
        }
        std::string bitcode;
        llvm::raw_string_ostream stream(bitcode);
        llvm::WriteBitcodeToFile(*part, stream);
        // If no thread can start, this one does the work. The bitcode is
        // copied, as the attempt would consume it.
        parts.push_back(std::async(compilePart, bitcode, target));
      },
      /*PreserveLocals=*/false, /*RoundRobin=*/true);
  std::vector<std::string> objects;
  objects.reserve(parts.size());
  for (std::future<std::string> &part : parts)
    objects.push_back(part.get());
  return objects;
}

} // namespace rlx
