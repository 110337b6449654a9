"""A refusal for want of a constant names the input to pin, and pinning it helps."""

import numpy as np
import pytest
from onnx import parser


def model(inputs, body):
    header = '<ir_version: 8, opset_import: ["": 18, "com.microsoft": 1]>'
    return parser.parse_model(f"{header} m ({inputs}) => (float[] y) {{ {body} }}")


@pytest.mark.parametrize("pin", [["--dim", "n=2"], ["--shape", "s=2"]])
@pytest.mark.parametrize(
    ("op", "sizes", "shape"),
    [("Reshape", [3, 2], (3, 2)), ("Expand", [4, 6], (4, 6)), ("Unsqueeze", [0, 2], (1, 6, 1))],
)
def test_length_of_a_list(rlx, op, sizes, shape, pin):
    listed = model("float[length] x, int64[n] s", f"y = {op}(x, s)")
    message = rlx.call("compile", listed, "-o", "m.o", status=1).stderr
    assert message.endswith("; pin axis 0 of the model's input 's', as with --dim n=N\n")
    assert "--dim length" not in message
    rlx.call("compile", listed, "-o", "m.o", *pin)
    rlx.flags = pin
    assert rlx.run(listed, x=np.ones(6, np.float32), s=np.array(sizes))[0].shape == shape


def test_value_of_an_input(rlx):
    packed = model(
        "float[1, 16] x, uint8[2, 1, 8] k, float[2] s",
        "w = Add(k, k) y = com.microsoft.MatMulNBits<K=16, N=2, bits=4, block_size=16>(x, w, s)",
    )
    assert rlx.error(packed).endswith("run time; make the model's input 'k' a constant\n")


def test_other_refusals_have_no_advice(rlx):
    unknown = model("float[n] x", "y = Unheard(x)")
    assert "pin" not in rlx.error(unknown)
