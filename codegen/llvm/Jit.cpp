#include "codegen/llvm/Jit.h"
#include "codegen/Passes.h"
#include "dialect/Model.h"
#include "ir/Fail.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/ExecutionEngine/JITEventListener.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/SectionMemoryManager.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/Object/SymbolSize.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/Process.h"
#include "llvm/Transforms/Utils/SplitModule.h"

#include <fstream>
#include <future>
#include <unistd.h>

namespace rlx {
namespace {

/// Starting a thread and a back end is not worth less work than this.
constexpr unsigned instructionsPerThread = 2000;

template <typename T>
T take(llvm::Expected<T> result) {
  if (!result)
    internalError("LLVM failed: {0}", llvm::toString(result.takeError()));
  return std::move(*result);
}

/// An LLVM context serves one thread, so each part travels as bitcode.
std::string compilePart(const std::string &bitcode, const Target &target) {
  llvm::LLVMContext context;
  auto part = take(llvm::parseBitcodeFile({bitcode, "part"}, context));
  return compileToObject(*part, target);
}

/// Tells perf the names of generated functions, if the user asks for that.
class PerfMap : public llvm::JITEventListener {
  void
  notifyObjectLoaded(ObjectKey, const llvm::object::ObjectFile &object,
                     const llvm::RuntimeDyld::LoadedObjectInfo &info) override {
    if (!llvm::sys::Process::GetEnv("RLX_PERF_MAP"))
      return;
    std::ofstream map(llvm::formatv("/tmp/perf-{0}.map", getpid()).str(),
                      std::ios::app);
    auto placed = info.getObjectForDebug(object);
    for (auto [symbol, size] :
         llvm::object::computeSymbolSizes(*placed.getBinary())) {
      auto name = llvm::expectedToOptional(symbol.getName());
      auto address = llvm::expectedToOptional(symbol.getAddress());
      if (size > 0 && name && address)
        map << std::hex << *address << ' ' << size << ' ' << name->str()
            << '\n';
    }
  }
};

/// Of ORC's two linkers, this one shows gdb code that has no debug information.
std::unique_ptr<llvm::orc::ObjectLayer>
makeLinker(llvm::orc::ExecutionSession &session) {
  // Never destroyed, since an executable may outlive any static.
  static auto *perfMap = new PerfMap;
  auto linker = std::make_unique<llvm::orc::RTDyldObjectLinkingLayer>(
      session, [](const llvm::MemoryBuffer &) {
        // Code finds its constants by 32-bit offsets, which the linker does not
        // check. Only one mapping for both is sure to keep them that close.
        return std::make_unique<llvm::SectionMemoryManager>(
            nullptr, /*ReserveAlloc=*/true);
      });
  linker->registerJITEventListener(*perfMap);
  linker->registerJITEventListener(
      *llvm::JITEventListener::createGDBRegistrationListener());
  return linker;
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
    // These are long and straight, and take a tiny share of a run.
    if (function.getName() == sizesFunctionName ||
        function.getName() == runFunctionName) {
      function.addFnAttr(llvm::Attribute::NoInline);
      function.addFnAttr(llvm::Attribute::OptimizeNone);
    }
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

LoadedCode loadCode(llvm::ArrayRef<std::string> objects) {
  // This registers LLVM's back ends, which ORC needs even to link.
  Target::of({}).createMachine();
  // Code for a CPU without F16C calls helpers there, and a host such as Python
  // keeps the libraries of its extensions out of the global symbols.
  llvm::sys::DynamicLibrary::LoadLibraryPermanently("libgcc_s.so.1");
  std::shared_ptr<llvm::orc::LLJIT> jit =
      take(llvm::orc::LLJITBuilder()
               .setObjectLinkingLayerCreator(makeLinker)
               .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
               .create());
  for (const std::string &object : objects)
    if (llvm::Error error =
            jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)))
      internalError("LLVM failed: {0}", llvm::toString(std::move(error)));
  return {take(jit->lookup(sizesFunctionName)).toPtr<rlx_sizes_fn>(),
          take(jit->lookup(runFunctionName)).toPtr<rlx_run_fn>(), jit};
}

} // namespace rlx
