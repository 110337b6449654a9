"""Each bad model gets a message that names the cause and the place."""

import numpy as np
import pytest
from small_models import floats, ints, model

GOOD = model("float[2] x", "y = Neg(w)", w=np.ones(1000, np.float32)).SerializeToString()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (GOOD[:2000], "'bad.onnx' is cut short"),
        (GOOD[:2], "'bad.onnx' holds no graph"),
        (b"\x08" + b"\x80" * 11 + b"\0" + GOOD[2:], "or damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(60), "'bad.onnx' is not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 9\n", "is a Git LFS pointer"),
    ],
    ids=["empty", "cut", "header", "long number", "png", "lfs"],
)
def test_bad_files(rlx, tmp_path, content, message):
    (tmp_path / "bad.onnx").write_bytes(content)
    assert message in rlx.error("bad.onnx")


def test_missing_file(rlx):
    assert "'absent.onnx': No such file" in rlx.error("absent.onnx")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Neg(t) t = Neg(y)", "cycle: node 't' reads 'y'"),
        ("y = Neg(y)", "cycle: node 'y' reads 'y'"),
        ("y = Neg(t)", "node 'y' (Neg, opset 18): the value 't' is not defined"),
        ("t = Neg(x)", "output 'y': the value 'y' is not defined"),
        ("y = Neg(x) y = Abs(x)", "the value 'y' is defined twice"),
        ("x = Neg(v) y = Neg(x)", "the value 'x' is defined twice"),
        ("[sum] y = Add(x, v)", "node 'sum' (Add, opset 18): the shapes [2, 3] and [2] do not"),
        ("y = Add(x)", "input 1 is missing"),
        ("y = Neg(x, x)", "takes no input 1"),
        ("y, z = Neg(x)", "has no output 1"),
        ("y = Concat(x, x)", "attribute 'axis' is missing"),
        ("y = Softmax<axis=1.0>(x)", "attribute 'axis' to be INT, found FLOAT"),
        ("y = Softmax<axis=2>(x)", "axis 2 is out of range for rank 2"),
        ("y = Relu<slope=2>(x)", "attribute 'slope' is unknown"),
        ('y = Pad<mode="mirror">(x, pads)', "found 'mirror'"),
        ("y = Transpose<perm=[0,0]>(x)", "axis 0 is given twice"),
        ("y = Reshape(x, open)", "holds -1 more than once"),
        ("y = Gather(x, five)", "out of range for the size of its axis: [5] and [2]"),
        ("y = Cast<to=14>(x)", "COMPLEX64 is not supported"),
        ("y = MaxPool<kernel_shape=[2]>(x)", "a spatial axis"),
    ],
)
def test_bad_graphs(rlx, body, message):
    constants = {"v": floats([1, 2]), "pads": ints([0] * 4), "open": ints([-1, -1])}
    assert message in rlx.error(model("float[2,3] x", body, five=ints(5), **constants))


def test_tensor_with_too_little_data(rlx):
    graph = model("", "y = Neg(w)", w=floats([1, 2]))
    graph.graph.initializer[0].dims[0] = 2**40
    assert "tensor 'w': expected 4398046511104 bytes" in rlx.error(graph)


def test_unsupported_nodes_are_listed_together(rlx):
    body = """
        [first] a = Frobnicate(x)
        [fine] b = Relu(a)
        [second] y = com.example.Twist(b)
        [third] z = Reshape(x, shape)
    """
    graph = model("float[4] x, int64[n] shape", body, "y z")
    for text in (rlx.error(graph), rlx.call("inspect", graph).stdout):
        assert "node 'first' (Frobnicate, opset 18)" in text
        assert "node 'second' (com.example.Twist, opset 1)" in text
        assert "node 'third' (Reshape, opset 18): the length of the list" in text
        assert "fine" not in text
