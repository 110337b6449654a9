#include "runtime/cpus.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>

namespace {

namespace fs = std::filesystem;

/// The count for a machine of 64 CPUs that has these files of control groups.
long long limitWith(const std::map<std::string, std::string> &files) {
  std::string root = testing::TempDir() + "rlx-cpus-XXXXXX";
  EXPECT_TRUE(mkdtemp(root.data()));
  for (const auto &[name, text] : files) {
    fs::create_directories((fs::path(root) / name).parent_path());
    std::ofstream(fs::path(root) / name) << text << "\n";
  }
  long long cpus = rlx_limit_cpus(64, (root + "/self").c_str(), root.c_str());
  fs::remove_all(root);
  return cpus;
}

TEST(Cpus, AreAllThereWithoutAQuota) {
  EXPECT_EQ(limitWith({}), 64);
  EXPECT_EQ(limitWith({{"self", "0::/a"}, {"a/cpu.max", "max 100000"}}), 64);
}

TEST(Cpus, FollowTheLeastQuotaAboveAGroup) {
  EXPECT_EQ(limitWith({{"self", "0::/a/b/c"},
                       {"cpu.max", "900000 100000"},
                       {"a/cpu.max", "250000 100000"},
                       {"a/b/c/cpu.max", "400000 100000"},
                       {"other/cpu.max", "100000 100000"}}),
            3);
}

TEST(Cpus, FollowVersion1) {
  EXPECT_EQ(limitWith({{"self", "5:cpuset:/x\n4:cpu,cpuacct:/a/b\n0::/"},
                       {"cpu,cpuacct/a/cpu.cfs_quota_us", "200000"},
                       {"cpu,cpuacct/a/cpu.cfs_period_us", "100000"},
                       {"cpu,cpuacct/a/b/cpu.cfs_quota_us", "-1"},
                       {"cpu,cpuacct/a/b/cpu.cfs_period_us", "100000"}}),
            2);
}

TEST(Cpus, FollowAContainersGroupAtTheMount) {
  EXPECT_EQ(limitWith({{"self", "4:cpuacct,cpu:/docker/abc"},
                       {"cpu/cpu.cfs_quota_us", "50000"},
                       {"cpu/cpu.cfs_period_us", "100000"}}),
            1);
}

} // namespace
