"""Shapes are worked out at import, and nothing else is."""

import re

import numpy as np
import onnxruntime
import pytest
from small_models import assert_same, floats, ints, model

CONSTANTS = {
    "zero": ints(0),
    "one": ints(1),
    "first": ints([0]),
    "second": ints([1]),
    "open": ints([-1]),
    "two": ints([2]),
    "five": ints([5]),
}


def with_shape(body, outputs="y"):
    start = "s = Shape(x) b = Slice(s, first, second) l = Slice(s, second, two)"
    return model("float[batch,length,6] x", f"{start} {body}", outputs, **CONSTANTS)


def ops(text):
    return re.findall(r"= rlx\.(\w+)", text)


@pytest.mark.parametrize(
    ("body", "remaining"),
    [
        ("t = Concat<axis=0>(b, l, two, open) y = Reshape(x, t)", ["reshape"]),
        (
            "n = Gather(s, one) u = Unsqueeze(n, first) m = Mul(u, b)"
            " t = Concat<axis=0>(m, open) y = Reshape(x, t)",
            ["reshape"],
        ),
        ("n = ReduceProd(s) y = Reshape(x, n)", ["reshape"]),
        ("m = Add(l, second) h = Div(m, two) y = Slice(x, first, h, second)", ["slice"]),
        ("n = Gather(s, one) y = Range(zero, n, one)", ["arange"]),
        (
            "t = Concat<axis=0>(two, b, open, open) r = Shape(t)"
            " ones = ConstantOfShape<value=int64[1]{1}>(r) minus = Mul(ones, open)"
            " keep = Equal(t, minus) u = Where(keep, ones, t) y = Expand(x, u)",
            ["reshape", "expand"],
        ),
        ("d = Sub(l, five) y = Div(d, two)", ["dims"]),
        ("d = Sub(l, five) y = Mod(d, two)", ["dims"]),
        ("y = Greater(l, five)", ["dims", "cast"]),
        ("d = Sub(l, five) y = Slice(x, d, l, second)", ["slice"]),
        ("y = Size(x)", ["dims"]),
    ],
)
def test_only_data_ops_remain(engine, body, remaining):
    graph = with_shape(body)
    assert ops(engine.convert(graph)) == remaining
    reference = onnxruntime.InferenceSession(graph.SerializeToString())
    for length in (2, 7):
        x = floats(range(3 * length * 6)).reshape(3, length, 6)
        assert_same(engine.run(graph, x=x)[0], reference.run(None, {"x": x})[0])


def test_plain_sizes_stay_plain(rlx):
    body = """
        both = Concat<axis=1>(x, x) end = Add(l, l) y = Slice(both, l, end, second)
        t = Concat<axis=0>(open, l, two) z = Reshape(x, t)
    """
    text = rlx.call("inspect", with_shape(body, "y z")).stdout
    assert "y: f32[batch, length, 6]" in text
    assert "z: f32[3 * batch, length, 2]" in text


def test_constant_arithmetic_and_dead_nodes_stay(rlx):
    graph = model("float x", "y = Add(two, five) dead = Neg(x)", **CONSTANTS)
    assert ops(rlx.convert(graph)) == ["constant", "constant", "add", "neg"]


def test_shape_from_a_default_input(engine):
    graph = model("float[4] x, int64[2] shape", "y = Reshape(x, shape)", shape=ints([2, 2]))
    assert_same(engine.run(graph, x=floats([1, 2, 3, 4]))[0], floats([[1, 2], [3, 4]]))


def test_names_of_sizes(rlx):
    graph = model("float[past] a, float[length] b, float[1,1] x, float[?,?] u", "y = Neg(x)")
    sum_, formula = graph.graph.input[2].type.tensor_type.shape.dim
    sum_.dim_param, formula.dim_param = "past + length", "past + 1"
    graph.graph.input[3].type.tensor_type.shape.dim[1].dim_value = -1
    assert "u: f32[u_dim0, u_dim1]" in rlx.call("inspect", graph).stdout
    feed = {"a": floats([1, 2]), "b": floats([3]), "u": floats([[1]])}
    assert rlx.run(graph, x=np.ones((3, 9), np.float32), **feed)[0].shape == (3, 9)
    assert rlx.run(graph, x=np.ones((4, 9), np.float32), **feed)[0].shape == (4, 9)
