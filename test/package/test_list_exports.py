"""The version script of librlx follows from the public headers."""

import subprocess
import sys

from installing import ROOT, exports, output

HEADER = """
namespace rlx {
struct Error { virtual ~Error() = default; };
struct Box {
  explicit Box(int);
  ~Box();
  Box(const Box &) = default;
  int size() const;
  int twice() const { return 2 * size(); }
  friend bool operator<(const Box &, const Box &);
  static const int most;
  static constexpr int least = 0;
};
int open(int);
int later();
inline int later() { return 1; }
template <typename T> T same(T value);
namespace nested { extern int count; }
}
"""
SOURCE = """
#include "rlx/Api.h"
namespace rlx {
Box::Box(int) {}
Box::~Box() {}
bool operator<(const Box &, const Box &) { throw Error(); }
const int Box::most = 1;
int open(int) { return later(); }
int open(float) { return 0; }
int nested::count;
}
"""
SIZE = "int rlx::Box::size() const { return twice(); }"


def link(folder, source):
    (folder / "rlx").mkdir()
    (folder / "rlx/Api.h").write_text(HEADER)
    (folder / "api.cpp").write_text(source)
    output(sys.executable, ROOT / "utils/list_exports.py", folder / "map", "clang++-22", folder)
    flags = ["-shared", "-fPIC", "-fuse-ld=lld", "-Wl,--version-script=map,--no-undefined-version"]
    command = ["clang++-22", "api.cpp", "-o", "api.so", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_each_kind_of_declaration(tmp_path):
    assert link(tmp_path, SOURCE + SIZE).stderr == ""
    assert sorted(exports(tmp_path / "api.so")) == [
        *["rlx::Box::Box(int)"] * 2,
        "rlx::Box::most",
        "rlx::Box::size() const",
        *["rlx::Box::~Box()"] * 2,
        "rlx::nested::count",
        "rlx::open(int)",
        "rlx::operator<(rlx::Box const&, rlx::Box const&)",
        "typeinfo for rlx::Error",
        "typeinfo name for rlx::Error",
    ]


def test_a_declaration_without_a_definition_fails_the_link(tmp_path):
    result = link(tmp_path, SOURCE)
    assert result.returncode == 1
    assert "_ZNK3rlx3Box4sizeEv" in result.stderr
