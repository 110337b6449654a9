"""rlx shares a process with wheels that bring their own protobuf and onnx."""

import importlib.util
import itertools
import subprocess
import sys

import pytest
from sample import MODEL

import rlx

# Each is used as soon as it is imported, and again once all are.
USES = {
    "rlx": "assert rlx.InferenceSession(path).run(None, feed)[0] == 12",
    "onnxruntime": "assert onnxruntime.InferenceSession(path).run(None, feed)[0] == 12",
    "onnx": "onnx.checker.check_model(onnx.shape_inference.infer_shapes(onnx.load(path)))",
    "torch": "torch._C._check_onnx_proto(open(path, 'rb').read())",
}
SET_UP = "import sys; path = sys.argv[1]; feed = {'x': [[1.0]], 'y': [[1.0]]}"
TORCH = """
x = torch.ones(3, 2).T
total, _ = rlx.InferenceSession(path).run(None, {'x': x, 'y': x[:, :1]})
assert torch.equal(torch.from_dlpack(total), x + 11)
"""


def run_script(lines, folder):
    (folder / "model.onnx").write_bytes(MODEL)
    command = [sys.executable, "-c", "\n".join([SET_UP, *lines]), folder / "model.onnx"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def in_order(names):
    return [f"import {name}; {USES[name]}" for name in names] * 2


@pytest.mark.parametrize(
    "order", [*itertools.permutations(["rlx", "onnx", "onnxruntime"])], ids="-".join
)
def test_any_import_order(order, tmp_path):
    run_script(in_order(order), tmp_path)


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")
@pytest.mark.parametrize("step", [1, -1], ids=["rlx first", "torch first"])
def test_beside_torch(step, tmp_path):
    run_script([*in_order([*USES][::step]), TORCH], tmp_path)


def test_needs_neither_onnx_nor_onnxruntime(tmp_path):
    check = "assert not {'onnx', 'onnxruntime'} & sys.modules.keys()"
    run_script([*in_order(["rlx"]), check], tmp_path)


def test_only_the_init_function_is_exported():
    command = ["nm", "--dynamic", "--defined-only", "--just-symbols", rlx._native.__file__]
    assert subprocess.check_output(command, text=True).split() == ["PyInit__native"]
