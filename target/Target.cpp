#include "target/Target.h"
#include "ir/Fail.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"

#include <mutex>
#include <unistd.h>

namespace rlx {
namespace {

/// The extensions that kernels gain from. A virtual machine hides many others.
constexpr llvm::StringLiteral kernelFeatures[] = {
#define X86(name, ...) name,
#define AARCH64(name, ...) name,
#include "runtime/library/features.def"
};

const llvm::Target &backend(const llvm::Triple &triple) {
  static std::once_flag once;
  std::call_once(once, [] {
#define RLX_INITIALIZE(NAME)                                                   \
  LLVMInitialize##NAME##TargetInfo();                                          \
  LLVMInitialize##NAME##Target();                                              \
  LLVMInitialize##NAME##TargetMC();                                            \
  LLVMInitialize##NAME##AsmPrinter();
    RLX_INITIALIZE(X86)
    RLX_INITIALIZE(AArch64)
#undef RLX_INITIALIZE
  });
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target || !triple.isOSLinux() || !triple.isArch64Bit() ||
      !triple.isLittleEndian() || triple.isX32() ||
      !(triple.isX86() || triple.isAArch64()))
    unsupported("the target \"{0}\" is not supported; the targets are "
                "x86_64-linux-gnu and aarch64-linux-gnu",
                triple.str());
  return *target;
}

llvm::StringMap<bool> featuresOf(const llvm::Triple &triple,
                                 const std::string &cpu) {
  using Info = std::unique_ptr<llvm::MCSubtargetInfo>;
  if (!Info(backend(triple).createMCSubtargetInfo(triple, "", ""))
           ->isCPUStringValid(cpu))
    invalid("unknown CPU \"{0}\"; LLVM's names are used, such as {1}", cpu,
            triple.isX86() ? "znver3, skylake-avx512 or x86-64-v3"
                           : "neoverse-n1 or cortex-a76");
  llvm::StringMap<bool> features;
  for (const llvm::SubtargetFeatureKV &feature :
       Info(backend(triple).createMCSubtargetInfo(triple, cpu, ""))
           ->getEnabledProcessorFeatures())
    features[feature.Key] = true;
  if (triple.isX86() && !features.contains("64bit"))
    invalid("the CPU \"{0}\" cannot run 64-bit code", cpu);
  return features;
}

} // namespace

Target Target::of(const TargetName &name) {
  bool isForProcess = name.triple.empty();
  llvm::Triple triple(llvm::Triple::normalize(
      isForProcess ? llvm::sys::getProcessTriple() : name.triple));
  bool isHost = isForProcess && name.cpu.empty();
  std::string cpu = !name.cpu.empty() ? name.cpu
                    : triple.isX86()  ? "x86-64"
                                      : "generic";
  llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  llvm::StringMap<bool> wanted = isHost ? host : featuresOf(triple, cpu);
  Target target{triple.str(), cpu, "", 16, triple.isX86() ? 16 : 32, 512 << 10};
  if (wanted.lookup("avx512f"))
    target = {triple.str(), cpu, "", 64, 32, 1 << 20};
  else if (wanted.lookup("avx"))
    target.vectorBytes = 32;
  bool isWide = target.vectorBytes == 64;
  target.hasByteDot =
      wanted.lookup(isWide ? "avx512vnni" : "avxvnni") || wanted.lookup("i8mm");
  target.hasSignedByteDot = wanted.lookup("dotprod");
  target.hasBf16Dot = wanted.lookup("avx512bf16");
  target.hasWordDot = wanted.lookup(isWide                     ? "avx512bw"
                                    : target.vectorBytes == 32 ? "avx2"
                                                               : "ssse3");

  if (!name.gpu.empty()) {
    target.gpu = Gpu::parse(name.gpu);
    // A shader tests the border in passing.
    target.thresholds.channelsPerTap = 0;
  }

  if (long size = sysconf(_SC_LEVEL2_CACHE_SIZE); isHost && size > 0)
    target.l2Bytes = size;
  if (!isForProcess)
    return target;
  target.isExact = llvm::none_of(host, [&](auto &feature) {
    return !feature.second && wanted.lookup(feature.first()) &&
           llvm::is_contained(kernelFeatures, feature.first());
  });
  bool takesHost = isHost || !target.isExact;
  llvm::SubtargetFeatures list;
  for (const auto &feature : host)
    if (takesHost || !feature.second)
      list.AddFeature(feature.first(), feature.second);
  target.features = list.getString();
  if (takesHost)
    target.cpu = llvm::sys::getHostCPUName();
  return target;
}

std::unique_ptr<llvm::TargetMachine> Target::createMachine() const {
  llvm::Triple parsed(triple);
  return std::unique_ptr<llvm::TargetMachine>(
      backend(parsed).createTargetMachine(parsed, cpu, features, {},
                                          llvm::Reloc::PIC_));
}

} // namespace rlx
