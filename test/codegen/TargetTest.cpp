#include "target/Target.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"

#include <gtest/gtest.h>

namespace rlx {
namespace {

// A virtual machine hides features of these CPUs, such as pku and mwaitx.
TEST(Target, ANamedCpuIsExactIfTheHostHasItsVectorInstructions) {
  llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  EXPECT_EQ(Target::of({.cpu = "znver3"}).isExact, host.lookup("avx2"));
  EXPECT_EQ(Target::of({.cpu = "znver4"}).isExact, host.lookup("avx512bf16"));
}

TEST(Target, CodeForThisProcessUsesNothingThatTheHostLacks) {
  for (const char *cpu : {"x86-64", "znver3", "znver5", "sapphirerapids"}) {
    std::string features = Target::of({.cpu = cpu}).features + ",";
    for (const auto &feature : llvm::sys::getHostCPUFeatures())
      if (!feature.second)
        EXPECT_NE(features.find("-" + feature.first().str() + ","),
                  std::string::npos)
            << cpu << " has " << feature.first().str();
  }
}

} // namespace
} // namespace rlx
