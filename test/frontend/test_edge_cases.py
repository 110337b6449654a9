"""Small models that are easy to get wrong, on the evaluator and at every level."""

import numpy as np
import pytest
from small_models import assert_same, floats, ints, model

CEIL = "kernel_shape=[2], strides=[2], pads=[1,1], ceil_mode=1"


@pytest.mark.parametrize(
    ("op", "opset", "x", "expected"),
    [
        (f"MaxPool<{CEIL}>", 22, [1, 2, 3, 4, 5], [1, 3, 5]),
        (f"AveragePool<{CEIL}>", 22, [1, 2, 3, 4, 5], [1, 2.5, 4.5]),
        ("MaxPool<kernel_shape=[1], strides=[2], ceil_mode=1>", 22, [1, 2], [1]),
        (
            "AveragePool<kernel_shape=[7], strides=[3], pads=[3,3], ceil_mode=1,"
            " count_include_pad=1>",
            18,
            [1] * 9,
            [4 / 7, 1, 6 / 7, 3 / 6],
        ),
        ("MaxPool<kernel_shape=[2], dilations=[2], pads=[1,1]>", 12, [1, 9, 2], [9, 2, 9]),
        ("MaxPool<kernel_shape=[3,3]>", 18, [[np.nan] * 3] * 3, [[np.nan]]),
    ],
)
def test_pooling(engine, op, opset, x, expected):
    x = floats([[x]])
    [y] = engine.run(model(f"float{list(x.shape)} x", f"y = {op}(x)", opset=opset), x=x)
    assert_same(y, floats([[expected]]))


@pytest.mark.parametrize("sizes", ["4,4", "h,w"])
@pytest.mark.parametrize(
    ("mode", "expected"), [("SAME_UPPER", [[9, 6], [6, 4]]), ("SAME_LOWER", [[4, 6], [6, 9]])]
)
def test_automatic_padding(engine, sizes, mode, expected):
    body = f'y = Conv<auto_pad="{mode}", strides=[2,2]>(x, w)'
    conv = model(f"float[1,1,{sizes}] x", body, opset=13, w=np.ones((1, 1, 3, 3), np.float32))
    [y] = engine.run(conv, x=np.ones((1, 1, 4, 4), np.float32))
    assert_same(y, floats([[expected]]))


def test_signed_zeros_stay_apart(engine):
    constants = {"one": floats(1), "a": floats(0.0), "b": floats(-0.0)}
    outputs = engine.run(model("", "y = Div(one, a) z = Div(one, b)", "y z", **constants))
    assert outputs == [np.inf, -np.inf]


def test_folding_is_exact(engine):
    [y] = engine.run(model("", "y = Div(a, b)", a=ints(2**53 + 1), b=ints(1)))
    assert_same(y, ints(2**53 + 1))


def test_integer_division_does_not_trap(engine):
    a, b = np.int32([7, -(2**31), -7]), np.int32([0, -1, 2])
    [fed] = engine.run(model("int32[3] a, int32[3] b", "y = Div(a, b)"), a=a, b=b)
    [fixed] = engine.run(model("", "y = Div(a, b)", a=a, b=b))
    assert_same(fed, np.int32([0, -(2**31), -3]))
    assert_same(fixed, fed)


def test_empty_reshapes(engine):
    body = "t = Reshape(x, first) y = Reshape<allowzero=1>(t, second)"
    shapes = {"first": ints([4, 2, -1]), "second": ints([0, 0, 4])}
    t, y = engine.run(
        model("float[0,8,2] x", body, "t y", **shapes), x=np.ones((0, 8, 2), np.float32)
    )
    assert (t.shape, y.shape) == ((4, 2, 0), (0, 0, 4))


def test_rank_zero(engine):
    body = "t = Mul(x, x) u = ReduceSum(t) y = Transpose(u)"
    assert_same(engine.run(model("float x", body), x=floats(3))[0], floats(9))


def test_symbolic_broadcast(engine):
    add = model("float[n,2] a, float[3,2] b", "y = Add(a, b)")
    b = floats([[1, 2], [3, 4], [5, 6]])
    for rows in (3, 1):
        assert_same(engine.run(add, a=b[:rows], b=b)[0], b[:rows] + b)
    message = engine.error(add, a=b[:2], b=b)
    assert "[2, 2]" in message
    assert "[3, 2]" in message


@pytest.mark.parametrize("size", ["10", "n"])
def test_slice_bounds(engine, size):
    low, high = -(2**63), 2**63 - 1
    bounds = [(9, 0, -3), (0, high, 1), (high, low, -1), (-3, 99, 2), (5, 2, 1), (-1, low, low)]
    bounds.append((low, high, high))
    body = " ".join(f"y{i} = Slice(x, s{i}, e{i}, axes, t{i})" for i in range(len(bounds)))
    constants = {
        f"{name}{i}": ints([value])
        for i, values in enumerate(bounds)
        for name, value in zip("set", values, strict=True)
    }
    outputs = " ".join(f"y{i}" for i in range(len(bounds)))
    x = floats(range(10))
    results = engine.run(model(f"float[{size}] x", body, outputs, axes=ints([0]), **constants), x=x)
    for y, values in zip(results, bounds, strict=True):
        assert_same(y, floats(list(x)[slice(*values)]))


@pytest.mark.parametrize(("opset", "expected"), [(11, 1 / 12), (13, 1 / 4)])
def test_softmax_by_opset(engine, opset, expected):
    x = np.zeros((2, 3, 4), np.float32)
    [y] = engine.run(model("float[2,3,4] x", "y = Softmax(x)", opset=opset), x=x)
    assert_same(y, np.full_like(x, expected))


def test_outputs_that_are_not_fresh(engine):
    x, c = floats([1, 2]), floats([5])
    graph = model("float[2] x", "y = Neg(x) z = Identity(y)", "x c y y z", c=c)
    for actual, expected in zip(engine.run(graph, x=x), [x, c, -x, -x, -x], strict=True):
        assert_same(actual, expected)


def test_initializer_as_input(engine):
    parts = ("float w, float x", "t = Mul(w, w) y = Add(x, t)")
    assert engine.run(model(*parts, w=floats(2)), x=floats(0)) == [4]
    assert engine.run(model(*parts, w=floats(2)), x=floats(0), w=floats(3)) == [9]
    old = model(*parts, opset=8, ir_version=3, w=floats(2))
    assert engine.run(old, x=floats(0)) == [4]
    assert "'w'" in engine.error(old, x=floats(0), w=floats(3))


def test_nodes_out_of_order(engine):
    graph = model("float x", "y = Sub(u, t) u = Mul(t, t) t = Neg(x)")
    assert engine.run(graph, x=floats(3)) == [12]
