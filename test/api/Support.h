#ifndef RLX_TEST_API_SUPPORT_H
#define RLX_TEST_API_SUPPORT_H

#include "rlx/rlx.h"

#include "llvm/Support/FileSystem.h"

#include <fstream>
#include <gmock/gmock.h>

namespace rlx::test {

/// Matches a callable that throws an Error whose message holds `text`.
inline auto failsWith(const std::string &text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

template <typename T>
std::vector<T> valuesOf(const Tensor &tensor) {
  std::span values = tensor.values<T>();
  return {values.begin(), values.end()};
}

/// Gives each test an empty folder.
class FolderTest : public testing::Test {
protected:
  void SetUp() override {
    llvm::SmallString<128> path;
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("rlx-test", path));
    folder = path.c_str();
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path write(const std::string &name, std::string_view bytes) {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  static std::string read(const std::filesystem::path &path) {
    std::ifstream stream(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

  std::filesystem::path folder;
};

} // namespace rlx::test

#endif // RLX_TEST_API_SUPPORT_H
