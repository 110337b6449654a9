"""The files that go into the wheel. utils/check-packages tries the wheel itself."""

import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from installing import BUILD, DIGITS, ROOT, exports, loaded_by, output

import rlx_backend

# What manylinux lets a wheel expect of the system.
SYSTEM = {"libc.so.6", "libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libz.so.1"}

SESSION = """
import sys, numpy, {first}, {second}, onnx
model, images = sys.argv[1], numpy.load(sys.argv[2])
onnx.checker.check_model(model)
ours, theirs = (module.InferenceSession(model) for module in (rlx, onnxruntime))
feed = {{ours.get_inputs()[0].name: images}}
numpy.testing.assert_allclose(ours.run(None, feed), theirs.run(None, feed), atol=1e-4)
print(rlx._native.__file__)
"""
HALVE = """
func.func @main(%x: tensor<2xf16>) -> tensor<2xf16> {
  %y = rlx.mul_scalar %x rhs(#rlx.scalar<float 0.5>) : (tensor<2xf16>) -> tensor<2xf16>
  return %y : tensor<2xf16>
}
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "python/rlx", folder / "rlx")
    output("cmake", "--install", BUILD, "--prefix", folder, "--component", "wheel")
    return folder


def command(*arguments):
    script = "import sys, _rlx_command; sys.exit(_rlx_command.main())"
    return [sys.executable, "-c", script, *arguments]


def test_the_extension_is_self_contained(site):
    [extension] = site.glob("rlx/_native.*.so")
    assert sorted(exports(extension)) == ["PyInit__native", "rlx_command"]
    libraries = loaded_by(extension)
    bundled = {name for name, path in libraries.items() if path.is_relative_to(site)}
    assert bundled == {path.name for path in site.glob("rlx/lib/*")}
    assert libraries.keys() - bundled <= SYSTEM


def test_the_provider_is_self_contained(site):
    provider = site / "rlx/librlx_provider.so"
    assert sorted(exports(provider)) == ["CreateEpFactories", "ReleaseEpFactory"]
    outside = {name for name, path in loaded_by(provider).items() if not path.is_relative_to(site)}
    assert outside <= SYSTEM
    assert loaded_by(site / "rlx/librlx_preload.so").keys() == {"libc.so.6"}


def test_the_command_preloads_the_wheels_library(site):
    preloaded = output(*command("exec", "printenv", "LD_PRELOAD"), cwd=site)
    assert preloaded == f"{site}/rlx/librlx_preload.so\n"


def test_missing_packages_are_named_in_one_command(tmp_path):
    rlx_backend.check_debian_packages()
    (tmp_path / "usr").mkdir()
    for folder in ("bin", "lib", "include"):
        (tmp_path / "usr" / folder).symlink_to(f"/usr/{folder}")
    with pytest.raises(SystemExit, match="\n  sudo apt-get install libc6-dev-arm64-cross\n"):
        rlx_backend.check_debian_packages(tmp_path)


@pytest.mark.parametrize("first, second", [("rlx", "onnxruntime"), ("onnxruntime", "rlx")])
def test_a_session_beside_onnx_runtime(site, first, second):
    script = SESSION.format(first=first, second=second)
    arguments = [DIGITS / "digits.onnx", DIGITS / "images.npy"]
    assert output(sys.executable, "-c", script, *arguments, cwd=site).startswith(str(site))


def test_the_command(site, tmp_path):
    # A name that is not UTF-8 must reach the command as it is.
    results = tmp_path / os.fsdecode(b"r\xe9sults")
    output(*command("run", DIGITS / "digits.onnx", DIGITS / "images.npy", "-o", results), cwd=site)
    predicted = np.load(results / "output_0.npy").argmax(axis=1)
    assert (predicted == np.load(DIGITS / "labels.npy")).sum() >= 19


def test_generated_code_finds_the_helpers_for_f16(site, tmp_path):
    (tmp_path / "halve.mlir").write_text(HALVE)
    np.save(tmp_path / "x.npy", np.float16([1, 3]))
    arguments = [tmp_path / "halve.mlir", tmp_path / "x.npy", "--cpu=x86-64"]
    assert "f16[2] = [0.5, 1.5]" in output(*command("run", *arguments), cwd=site)


def test_the_command_finds_onnx_runtime(site, tmp_path):
    text = """<ir_version: 8, opset_import: ["ai.onnx.ml": 3]>
    m (float[1] x) => (float[1] y) { y = ai.onnx.ml.Binarizer(x) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    assert "f32[1] = [1]" in output(
        *command("run", tmp_path / "m.onnx", "--fallback=ort"), cwd=site
    )


def test_the_command_fails_with_its_status(site):
    result = subprocess.run(command("run", "no.onnx"), cwd=site, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("rlx: error:")


@pytest.mark.parametrize(
    "name, words",
    [
        ("llvm-22-dev.copyright", "LLVM Exceptions"),
        ("libonnx-dev.copyright", "ONNX"),
        ("libprotobuf-dev.copyright", "Google"),
        ("libzstd-dev.copyright", "Zstd"),
        ("onnxruntime.copyright", "Microsoft"),
        ("nanobind.copyright", "Redistributions in binary form"),
        ("robin-map.copyright", "Permission is hereby granted"),
        ("Apache-2.0", "TERMS AND CONDITIONS"),
    ],
)
def test_notices(site, name, words):
    assert words in (site / "rlx/notices" / name).read_text()
