#include "codegen/Target.h"
#include "ir/Fail.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"

#include <unistd.h>

namespace rlx {
namespace {

/// Each row needs an address register too.
constexpr int64_t maxTileRows = 8;
constexpr int64_t maxTileVectors = 4;
/// Fewer independent sums than this leave two FMA units waiting on latency.
constexpr int64_t sumsInFlight = 8;

llvm::Triple hostTriple() {
  return llvm::Triple(llvm::sys::getProcessTriple());
}

const llvm::Target &backend() {
  static const llvm::Target *target = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(hostTriple(), error);
  }();
  if (!target)
    unsupported("LLVM has no back end for {0}", hostTriple().str());
  return *target;
}

llvm::StringMap<bool> featuresOf(const std::string &cpu) {
  using Info = std::unique_ptr<llvm::MCSubtargetInfo>;
  if (!Info(backend().createMCSubtargetInfo(hostTriple(), "", ""))
           ->isCPUStringValid(cpu))
    invalid("unknown CPU \"{0}\"; LLVM's names are used, such as znver3, "
            "skylake-avx512 or x86-64-v3",
            cpu);
  llvm::StringMap<bool> features;
  for (const llvm::SubtargetFeatureKV &feature :
       Info(backend().createMCSubtargetInfo(hostTriple(), cpu, ""))
           ->getEnabledProcessorFeatures())
    features[feature.Key] = true;
  if (hostTriple().isX86() && !features.contains("64bit"))
    invalid("the CPU \"{0}\" cannot run 64-bit code", cpu);
  return features;
}

} // namespace

Target Target::forCpu(const std::string &name) {
  llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  llvm::StringMap<bool> wanted = name.empty() ? host : featuresOf(name);
  Target target{name, "", 16, hostTriple().isX86() ? 16 : 32, 512 << 10};
  if (wanted.lookup("avx512f"))
    target = {name, "", 64, 32, 1 << 20};
  else if (wanted.lookup("avx"))
    target.vectorBytes = 32;

  if (long size = sysconf(_SC_LEVEL2_CACHE_SIZE); name.empty() && size > 0)
    target.l2Bytes = size;
  if (name.empty() || llvm::any_of(host, [&](const auto &feature) {
        return !feature.second && wanted.lookup(feature.first());
      })) {
    llvm::SubtargetFeatures list;
    for (const auto &feature : host)
      list.AddFeature(feature.first(), feature.second);
    target.cpu = llvm::sys::getHostCPUName();
    target.features = list.getString();
  }
  return target;
}

std::unique_ptr<llvm::TargetMachine> Target::createMachine() const {
  return std::unique_ptr<llvm::TargetMachine>(backend().createTargetMachine(
      hostTriple(), cpu, features, {}, llvm::Reloc::PIC_));
}

int64_t Target::lanes(DType dtype) const {
  return vectorBytes / std::max<int64_t>(4, int64_t(byteSize(dtype)));
}

int64_t Target::tileRows(int64_t vectors) const {
  // Beside the sums live one row of the panel and one broadcast element.
  return std::clamp<int64_t>((vectorRegisters - vectors - 1) / vectors, 1,
                             maxTileRows);
}

int64_t Target::panelWidth(DType dtype, const Dim &depth,
                           const Dim &columns) const {
  // An unknown count is taken to be a large power of two.
  int64_t needed = llvm::divideCeilSigned(
      columns.isConstant() ? columns.value() : 1024, lanes(dtype));
  auto cost = [&](int64_t vectors) {
    int64_t rows = tileRows(vectors), rest = needed % vectors;
    // A step is bound by its multiplies, by its loads, or by latency.
    auto step = [&](int64_t used) {
      return std::max({rows * used, rows + used, sumsInFlight});
    };
    int64_t total = needed / vectors * step(vectors) + (rest ? step(rest) : 0);
    // Among equals, the larger tile wins unless its panel crowds L2.
    bool crowds = (depth * vectors * vectorBytes - l2Bytes / 4).isNonNegative();
    return std::tuple(double(total) / double(rows), crowds ? vectors : 0,
                      -rows * vectors, -rows);
  };
  int64_t best = 1;
  for (int64_t vectors = 2; vectors <= std::min(needed, maxTileVectors);
       ++vectors)
    if (tileRows(vectors) >= vectors && cost(vectors) < cost(best))
      best = vectors;
  return best * lanes(dtype);
}

} // namespace rlx
