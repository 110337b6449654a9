"""Shapes, axes, pads and steps that arrive as inputs."""

import numpy as np
import pytest
from small_models import assert_same, floats, ints, model

X = floats(np.arange(24).reshape(2, 3, 4))
END = np.iinfo(np.int64).max


@pytest.fixture(params=["--evaluate", "-O0", "-O2"], ids=lambda flag: flag.strip("-"))
def engine(request, rlx):
    rlx.flags = [request.param]
    return rlx


def prepare(body, lists):
    feed = {name: ints(values) for name, values in lists.items()}
    inputs = ["float[n,3,4] x", *(f"int64[{v.size}] {name}" for name, v in feed.items())]
    return model(", ".join(inputs), body), {"x": X, **feed}


@pytest.mark.parametrize(
    ("body", "lists", "expected"),
    [
        ("y = Reshape(x, s)", {"s": [-1, 0, 2]}, X.reshape(4, 3, 2)),
        ("y = Expand(x, s)", {"s": [2, 1, 3, 1]}, np.stack([X, X])),
        ("y = Tile(x, s)", {"s": [2, 0, 3]}, np.tile(X, (2, 0, 3))),
        ("z, y = Split<axis=2>(x, s)", {"s": [1, 3]}, X[..., 1:]),
        ("y = Slice(x, s, e)", {"s": [-1, 1], "e": [END, 0]}, X[-1:, 1:0]),
        (
            "y = Slice(x, s, e, a, t)",
            {"s": [END, 0], "e": [-END - 1, END], "a": [-1, 1], "t": [-3, 2]},
            X[:, ::2, ::-3],
        ),
        (
            "y = Pad(x, p)",
            {"p": [0, -1, 2, 1, 0, -3]},
            np.pad(X, [(0, 1), (0, 0), (2, 0)])[:, 1:, :3],
        ),
        (
            'y = Pad<mode="reflect">(x, p, "", a)',
            {"p": [2, 1], "a": [-2]},
            np.pad(X, [(0, 0), (2, 1), (0, 0)], "reflect"),
        ),
        ("y = Unsqueeze(x, a)", {"a": [-1, 1]}, X[:, None, :, :, None]),
        ("z = Unsqueeze(x, a) y = Squeeze(z, b)", {"a": [0, 2], "b": [-3]}, X[None]),
        ("y = ReduceMean<keepdims=0>(x, a)", {"a": [2, 0]}, X.mean((0, 2))),
        ("y = ReduceMax(x, a)", {"a": [-2]}, X.max(1, keepdims=True)),
        ("y = ReduceSum(x, a)", {"a": []}, X.sum(keepdims=True)),
        ("y = Range(a, b, t)", {"a": [9], "b": [0], "t": [-4]}, ints([9, 5, 1])),
        ("z = ConstantOfShape(s) y = Add(x, z)", {"s": [1, 4]}, X),
    ],
)
def test_result(engine, body, lists, expected):
    graph, feed = prepare(body, lists)
    assert_same(*engine.run(graph, **feed), expected)


@pytest.mark.parametrize(
    ("body", "lists", "message"),
    [
        ("y = Reshape(x, s)", {"s": [5, -1]}, "numbers of elements differ"),
        ("y = Reshape(x, s)", {"s": [-1, -1]}, "a size is negative"),
        ("y = Expand(x, s)", {"s": [2, 4]}, "do not broadcast"),
        ("y = ConstantOfShape(s)", {"s": [3, -2]}, "a size is negative"),
        ("y = ConstantOfShape(s)", {"s": [2**32, 2**32]}, "above the limit"),
        ("y, z = Split(x, s)", {"s": [1, 0]}, "do not add up"),
        ("y = Slice(x, s, s, s, s)", {"s": [0]}, "a step is zero"),
        ("y = Pad(x, p)", {"p": [0, -2, 0, 0, -2, 0]}, "a size is negative"),
        ("y = Squeeze(x, a)", {"a": [1]}, "does not have size 1"),
        ("y = ReduceSum(x, a)", {"a": [1, -2]}, "an axis is given twice"),
        ("y = Unsqueeze(x, a)", {"a": [4]}, "out of range"),
    ],
)
def test_error_names_the_node(engine, body, lists, message):
    graph, feed = prepare(body, lists)
    error = engine.error(graph, **feed)
    assert 'node "y"' in error
    assert message in error


@pytest.mark.parametrize(("n", "m", "size"), [(1, 3, 3), (3, 1, 3), (3, 3, 3), (2, 3, None)])
def test_expand_checks_the_sizes_that_it_is_given(engine, n, m, size):
    graph = model("float[n] x, float[m] z", "s = Shape(z) y = Expand(x, s)")
    feed = {"x": floats([7] * n), "z": floats([0] * m)}
    if size:
        assert_same(*engine.run(graph, **feed), floats([7] * size))
    else:
        assert "do not broadcast" in engine.error(graph, **feed)


def test_the_known_part_of_a_shape_stays_known(rlx):
    body = "s = Concat<axis=0>(rows, four) y = Reshape(x, s)"
    graph = model("float[n] x, int64[1] rows", body, four=ints([4]))
    assert "y: f32[size0, 4]" in rlx.call("inspect", graph).stdout
