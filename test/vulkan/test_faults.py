"""Devices that are missing, lost or full. Each case has a process of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import onnx
import pytest
from gpu import model, random

START = """
import os, numpy as np, pytest, rlx
from gpu import *
double = model("float[n] x", "y = Add(x, x)")
def doubles(session, n=3):
    return (session.run(None, {"x": np.ones(n, np.float32)})[0] == 2).all()
"""


@pytest.fixture
def script(faulty_loader):
    def run(text, fault=""):
        variables = os.environ | faulty_loader | {"FAULT": fault}
        command = [sys.executable, "-c", START + text]
        result = subprocess.run(
            command, cwd=Path(__file__).parent, env=variables, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stderr

    return run


def test_a_lost_device(script):
    script("""
session = on_gpu(double)
os.environ["FAULT"] = "lost"
with pytest.raises(rlx.UnsupportedError, match="was lost while running"):
    doubles(session)
os.environ["FAULT"] = ""
with pytest.raises(rlx.UnsupportedError, match="open the model anew"):
    doubles(session)
assert doubles(on_gpu(double))
""")


def test_a_full_device(script):
    script("""
session = on_gpu(double)
assert doubles(session)
os.environ["FAULT"] = "full"
for action in lambda: doubles(session, 10**6), lambda: on_gpu(network()):
    with pytest.raises(rlx.UnsupportedError, match="out of memory on the Vulkan device"):
        action()
os.environ["FAULT"] = ""
assert doubles(session, 10**6)
""")


def test_a_tensor_past_the_limits(script):
    script("""
body = "a = Expand(x, shape) y = ReduceSum<keepdims=0>(a)"
session = on_gpu(model("float[1] x, int64[1] shape", body))
run = lambda n: session.run(None, {"x": np.float32([1]), "shape": np.array([n])})[0]
with pytest.raises(rlx.UnsupportedError, match="4294967299 elements, and the limit"):
    run(2**32 + 3)
assert run(5) == 5
""")


def test_a_fork(script):
    script("""
session = on_gpu(double)
assert doubles(session)
if os.fork() == 0:
    for action in lambda: doubles(session), lambda: on_gpu(double):
        with pytest.raises(rlx.UnsupportedError, match="after a fork"):
            action()
    del session
    os._exit(7)
assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
assert doubles(session)
""")


def test_without_f64(script):
    script(
        """
with pytest.raises(rlx.UnsupportedError, match="(?s)wide.*lacks shaderFloat64"):
    on_gpu(model("double[n] x", "[wide] y = Neg(x)"))
with pytest.warns(UserWarning, match="run on the CPU: wave$"):
    proto = model("float[n] x", "[before] a = Neg(x) [wave] b = Sin(a) [after] y = Abs(b)")
    assert_as_on_cpu(proto, {"x": random(50)})
""",
        "no-f64",
    )


def test_barriers_stand_only_between_kernels_that_depend_on_each_other(script):
    marks = script("""
body = "a = Softmax(x) b = ReduceSum(x) c = Neg(x) y = Mul(a, b)"
session = on_gpu(model("float[9] x", body, "a b c y"))
session.run(None, {"x": random(9)})
os.environ["FAULT"] = "tell"
session.run(None, {"x": random(9)})
""")
    assert re.fullmatch(r"\|+DDD\|D\|+", marks)


def test_a_missing_feature(rlx, faulty_loader, monkeypatch):
    for name, value in (faulty_loader | {"FAULT": "no-i64"}).items():
        monkeypatch.setenv(name, value)
    rlx.flags = ["--device", "vulkan"]
    assert "lacks shaderInt64" in rlx.error(model("float[3] x", "y = Neg(x)"), x=random(3))
    assert "cannot be used: it lacks shaderInt64" in rlx.call("devices", "--").stdout


@pytest.mark.parametrize(
    ("variable", "words"),
    [
        ("VK_DRIVER_FILES", "there is no Vulkan device"),
        ("LD_LIBRARY_PATH", "loader cannot be opened"),
    ],
)
def test_no_driver_and_no_loader(rlx, monkeypatch, variable, words):
    onnx.save(model("float[3] x", "y = Neg(x)"), rlx.folder / "m.onnx")
    rlx.call("compile", "m.onnx", "--device", "vulkan", "-o", "m.so")
    (rlx.folder / "libvulkan.so.1").write_text("not a library")
    monkeypatch.setenv(variable, str(rlx.folder))
    for arguments in ["m.onnx", "--device", "vulkan"], ["m.so"]:
        assert words in rlx.call("run", *arguments, status=1).stderr
    listed = rlx.call("devices", "--")
    assert words in listed.stderr
    assert listed.stdout.startswith("cpu ")
    rlx.call("run", "m.onnx")
