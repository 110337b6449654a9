#include "codegen/llvm/Jit.h"
#include "codegen/Passes.h"
#include "codegen/llvm/Take.h"
#include "runtime/sort.h"
#include "runtime/text/text.h"
#include "runtime/vulkan/gpu.h"
#include "target/Target.h"

#include "llvm/ExecutionEngine/JITEventListener.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/SectionMemoryManager.h"
#include "llvm/Object/SymbolSize.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/Process.h"

#include <fstream>
#include <unistd.h>

namespace rlx {
namespace {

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

/// Code finds its constants by 32-bit offsets, which the linker does not check.
/// Only one mapping for both is sure to keep them that close.
class OneMapping : public llvm::SectionMemoryManager {
public:
  OneMapping() : SectionMemoryManager(nullptr, /*ReserveAlloc=*/true) {}

  /// The linker leaves out the addresses that calls to other objects go
  /// through. Each takes less room than its call and its stub do.
  void reserveAllocationSpace(uintptr_t code, llvm::Align codeAlign,
                              uintptr_t constants, llvm::Align constantsAlign,
                              uintptr_t data, llvm::Align dataAlign) override {
    SectionMemoryManager::reserveAllocationSpace(
        code, codeAlign, constants, constantsAlign, data + code, dataAlign);
  }
};

/// Of ORC's two linkers, this one shows gdb code that has no debug information.
std::unique_ptr<llvm::orc::ObjectLayer>
makeLinker(llvm::orc::ExecutionSession &session) {
  // Never destroyed, since an executable may outlive any static.
  static auto *perfMap = new PerfMap;
  auto linker = std::make_unique<llvm::orc::RTDyldObjectLinkingLayer>(
      session, [](const llvm::MemoryBuffer &) {
        return std::make_unique<OneMapping>();
      });
  linker->registerJITEventListener(*perfMap);
  linker->registerJITEventListener(
      *llvm::JITEventListener::createGDBRegistrationListener());
  return linker;
}

} // namespace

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
  llvm::orc::SymbolMap runtime;
  auto offer = [&](const char *name, auto *function) {
    runtime[jit->mangleAndIntern(name)] =
        llvm::orc::ExecutorSymbolDef::fromPtr(function);
  };
  offer("rlx_sort", rlx_sort);
  offer("rlx_stream_copy", rlx_stream_copy);
  offer("rlx_stream_dispatch", rlx_stream_dispatch);
  offer("rlx_stream_finish", rlx_stream_finish);
  offer("rlx_stream_read", rlx_stream_read);
  offer("rlx_stream_wait", rlx_stream_wait);
  offer("rlx_stream_write", rlx_stream_write);
#define ROUTINE(name, ...) offer("rlx_text_" #name, rlx_text_##name);
#include "runtime/text/text.def"
  take(jit->getMainJITDylib().define(
      llvm::orc::absoluteSymbols(std::move(runtime))));
  for (const std::string &object : objects)
    take(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  return {take(jit->lookup(sizesFunctionName)).toPtr<rlx_sizes_fn>(),
          take(jit->lookup(runFunctionName)).toPtr<rlx_run_fn>(), jit};
}

} // namespace rlx
