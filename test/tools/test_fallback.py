"""--fallback ort, against ONNX Runtime's own library."""

import json
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import RLX, Command
from onnx import parser

(LIBRARY,) = Path(find_spec("onnxruntime").origin).parent.glob("capi/libonnxruntime.so*")
X = np.array([[1, 2, 3], [4, 5, 6]], np.float32)


def model(body, inputs="float[n, 3] x", outputs="float[n, 3] y"):
    header = '<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1, "unheard.of": 1]>'
    return parser.parse_model(f"{header} m ({inputs}) => ({outputs}) {{ {body} }}")


# ONNX Runtime has this old op, and rlx has only the standard one.
UPPER = "com.microsoft.Trilu"
FOREIGN = model(f"r = Relu(x) [odd] y = {UPPER}(r)")


@pytest.fixture
def ort(tmp_path, monkeypatch):
    monkeypatch.setenv("RLX_ORT_LIBRARY", str(LIBRARY))
    return Command(tmp_path, ["--fallback", "ort"])


def test_it_is_off_by_default(ort, rlx):
    assert "rlx: error: the model has 1 unsupported part" in rlx.error(FOREIGN, x=X)


def test_result_and_notice(ort):
    np.testing.assert_array_equal(ort.run(FOREIGN, x=X)[0], np.triu(X), strict=True)
    assert ort.run(FOREIGN, x=X[:0])[0].shape == (0, 3)
    note = ort.call("run", FOREIGN, *ort.flags).stderr
    assert "rlx: note: the model runs in ONNX Runtime, which leaves to rlx the parts" in note
    assert "node 'odd' (com.microsoft.Trilu" in note
    assert "Relu" not in note


def test_a_supported_model_needs_no_library(ort, monkeypatch):
    monkeypatch.setenv("RLX_ORT_LIBRARY", "missing.so")
    assert ort.call("run", model("y = Relu(x)"), *ort.save({"x": X}), *ort.flags).stderr == ""
    message = ort.error(FOREIGN, x=X)
    assert "node 'odd'" in message
    assert "cannot load ONNX Runtime: missing.so" in message
    assert "RLX_ORT_LIBRARY" in message


@pytest.mark.parametrize("fault", ["bad-op", "symbol"])
def test_a_bug_falls_back_and_is_reported(ort, tmp_path, monkeypatch, fault):
    monkeypatch.setenv("FAULT", fault)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    onnx.save(model("y = Neg(x)"), tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", X)
    command = [Path(RLX).with_name("faulty-rlx"), "run", "m.onnx", "x.npy", *ort.flags]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "y: f32[2, 3] = [-1, -2, -3, -4, -5, -6]\n", result.stderr
    assert "runs in ONNX Runtime" in result.stderr
    assert "This is a bug in rlx" in result.stderr
    assert len(list(tmp_path.glob("rlx-reproducer-*"))) == 1


def test_an_invalid_model_does_not_fall_back(ort):
    message = ort.error(
        model(f"s = {UPPER}(x) [bad] y = MatMul(x, k)", "float[2, 3] x, float[4, 3] k")
    )
    assert "node 'bad'" in message
    assert "ONNX Runtime" not in message


@pytest.mark.parametrize(
    ("refused", "words"),
    [
        (model("y = unheard.of.Op(x)"), "ONNX Runtime says"),
        (
            model(f"u = {UPPER}(x) y = Cast<to=8>(u)", outputs="string[n, 3] y"),
            "element type of 'y'",
        ),
        (
            model(f"u = {UPPER}(x) y = SequenceConstruct(u)", outputs="seq(float[n, 3]) y"),
            "'y' is not a tensor",
        ),
    ],
)
def test_both_reasons_are_given(ort, refused, words):
    first, second = ort.error(refused, x=X).split("and the fallback failed")
    assert "unsupported part" in first
    assert words in second


def test_inputs_are_checked(ort):
    assert "Unexpected input data type" in ort.error(FOREIGN, x=X.astype(np.float64))
    ort.flags += ["--dim", "n=5"]
    assert 'input "x" should be f32[5, 3], but is f32[2, 3]' in ort.error(FOREIGN, x=X)


def test_defaults_and_external_data(ort, tmp_path):
    biased = model(f"s = {UPPER}(x) y = Add(s, b)", "float[n, 3] x, float[3] b")
    biased.graph.initializer.append(onnx.numpy_helper.from_array(X[0], "b"))
    np.testing.assert_array_equal(ort.run(biased, x=X, b=X[1])[0], np.triu(X) + X[1])
    (tmp_path / "far").mkdir()
    onnx.save(biased, tmp_path / "far/m.onnx", save_as_external_data=True, size_threshold=0)
    np.testing.assert_array_equal(ort.run("far/m.onnx", x=X)[0], np.triu(X) + X[0])


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_a_pipe(ort, name):
    command = [RLX, "run", name, *ort.save({"x": X}), *ort.flags]
    result = subprocess.run(command, input=FOREIGN.SerializeToString(), capture_output=True)
    assert result.stdout == b"y: f32[2, 3] = [1, 2, 3, 0, 5, 6]\n", result.stderr


def test_bench_and_profile(ort):
    result = ort.call("bench", FOREIGN, "--seconds", "0", "--json", *ort.flags)
    assert json.loads(result.stdout)["runs"] == 1
    assert "runs in ONNX Runtime" in result.stderr
    assert "no kernels to profile" in ort.call("profile", FOREIGN, *ort.flags, status=1).stderr
