import numpy as np
import onnx
import pytest
from sample import FEED, MODEL, TOTAL, X, Y, assert_equal
from small_models import ints, model

import rlx
from rlx import backend

PROTO = onnx.load_from_string(MODEL)


def test_prepared_model():
    prepared = backend.prepare(PROTO)
    assert_equal(prepared.run([X, Y]), [TOTAL, -Y])
    assert_equal([prepared.run(FEED)["negated"]], [-Y])
    assert_equal(prepared.run([X, Y, np.zeros(1, np.float32)]), [X + Y, -Y])
    with pytest.raises(rlx.InvalidError, match="found 4"):
        prepared.run([X] * 4)


def test_one_off_runs():
    assert_equal(backend.run_model(model("float[2, 3] x", "y = Neg(x)"), X), [-X])
    node = onnx.helper.make_node("Reshape", ["x", "shape"], ["y"])
    assert_equal(backend.run_node(node, [X, ints([3, 2])]), [X.reshape(3, 2)])


def test_compatibility():
    assert backend.is_compatible(PROTO, "CPU:0")
    assert not backend.is_compatible(PROTO, "CUDA")
    assert not backend.is_compatible(model("float[1] x", "y = my.Mystery(x)"))
    with pytest.raises(rlx.UnsupportedError, match="CUDA"):
        backend.prepare(PROTO, "CUDA")
