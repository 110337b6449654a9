"""`cmake --install`, and projects that build against what it installs."""

import re
import subprocess

import pytest
from installing import BUILD, DIGITS, ROOT, exports, loaded_by, output
from plugged import ORT_LIBRARY, WHOLE, compiled


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    output("cmake", "--install", BUILD, "--prefix", folder / "first")
    # Nothing may depend on where it was installed.
    return (folder / "first").rename(folder / "moved here")


def build_example(name, prefix, folder):
    tools = ["-GNinja", "-DCMAKE_C_COMPILER=clang-22", "-DCMAKE_CXX_COMPILER=clang++-22"]
    output("cmake", ROOT / "examples" / name, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}", *tools)
    output("cmake", "--build", folder)


def test_the_tools_need_nothing_from_the_build(prefix):
    assert "logits: f32[20, 10]" in output(
        prefix / "bin/rlx", "run", DIGITS / "digits.onnx", DIGITS / "images.npy"
    )
    for binary in [*prefix.glob("bin/*"), *prefix.rglob("*.so")]:
        assert not [path for path in loaded_by(binary).values() if path.is_relative_to(ROOT)]
    for file in prefix.rglob("*.cmake"):
        assert str(ROOT) not in file.read_text()


def test_exec_finds_the_installed_provider(prefix, tmp_path):
    program = compiled("program.c", tmp_path / "program", f'-DLOADED_FROM="{ORT_LIBRARY}"')
    (tmp_path / "m.onnx").write_bytes(WHOLE)
    command = ["env", "RLX_SUMMARY=1", prefix / "bin/rlx", "exec", program, tmp_path / "m.onnx"]
    assert "2 of 2 nodes on rlx" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_program_links_the_library(prefix, tmp_path):
    build_example("installed", prefix, tmp_path)
    assert re.search(r"(19|20) of 20 correct", output(tmp_path / "classify-digits", DIGITS))
    assert "MLIR_DIR" not in (tmp_path / "CMakeCache.txt").read_text()


def test_only_the_public_api_is_exported(prefix):
    headers = "".join(header.read_text() for header in prefix.glob("include/rlx/*.h"))
    declared = set(re.findall(r"\w+", re.sub(r"//.*", "", headers)))
    symbols = exports(next(prefix.rglob("librlx.so")))
    assert "rlx::version()" in symbols
    for symbol in symbols:
        assert re.match(r"(typeinfo (name )?for )?rlx::", symbol)
        assert not re.search(r"\b(llvm|mlir|onnx|google|nlohmann|Impl)::", symbol)
        # Overloads of public names give themselves away by their parameters.
        for name in re.findall(r"rlx::(\w+(?:::\w+)*)", symbol):
            assert set(name.split("::")) <= declared, symbol


def test_a_plugin_runs_in_rlx_opt(prefix, tmp_path):
    build_example("plugin", prefix, tmp_path)
    text = output(
        prefix / "bin/rlx-opt",
        ROOT / "examples/plugin/model.mlir",
        f"--load-pass-plugin={tmp_path}/libsquares.so",
        "--pass-pipeline=builtin.module(squares-to-powers,rlx-dce)",
    )
    assert re.findall(r"= rlx\.(\w+)", text) == ["pow_scalar", "mul"]


def test_an_unknown_component_is_named(prefix, tmp_path):
    lines = ["project(user NONE)", "find_package(rlx REQUIRED COMPONENTS dialects)"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    command = ["cmake", ".", "-GNinja", f"-Drlx_DIR={next(prefix.rglob('cmake/rlx'))}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert "rlx has no component 'dialects'" in result.stderr


def test_notices(prefix):
    notices = prefix / "share/doc/rlx/notices"
    assert "Niels Lohmann" in (notices / "nlohmann-json3-dev.copyright").read_text()
    assert "Microsoft" in (notices / "onnxruntime.copyright").read_text()
    assert "TERMS AND CONDITIONS" in (notices / "Apache-2.0").read_text()
