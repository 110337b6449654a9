"""What the tests of the provider, of `rlx exec` and of the launcher share."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from installing import ROOT, output
from onnx import parser

(ORT_LIBRARY,) = Path(find_spec("onnxruntime").origin).parent.glob("capi/libonnxruntime.so*")
X = np.array([[1, -2, 3], [4, 5, -6]], np.float32)


def model(body, inputs="float[n, 3] x", outputs="float[n, 3] y", more="", functions=""):
    header = '<ir_version: 10, opset_import: ["": 21, "tests": 1, "com.microsoft": 1]>'
    text = f"{header} m ({inputs}) => ({outputs}) {more} {{ {body} }} {functions}"
    return parser.parse_model(text).SerializeToString()


WHOLE = model("r = Relu(x) y = Add(r, x)")
CUBED = model("r = Relu(x) [odd] c = tests.Cube(r) y = Add(c, x)")
# ONNX Runtime has this op by itself.
INVERTED = model(
    "r = Mul(x, x) t = Transpose(r) s = MatMul(r, t) [odd] i = com.microsoft.Inverse(s) "
    "y = MatMul(i, x)"
)


def compiled(source, result, *flags):
    headers = ROOT / "build/onnxruntime"
    output("clang-22", Path(__file__).with_name(source), "-I", headers, "-o", result, *flags)
    return result


def custom_op(folder):
    return str(compiled("custom_op.c", folder / "cube.so", "-shared", "-fPIC"))
