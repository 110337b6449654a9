"""Collects cases: an operation, its fields, and the results that it should give."""

import numpy as np
import onnxruntime
import pytest
from small_models import floats, ints, model
from streams import Stream

RNG = np.random.default_rng(5)
CASES = []
RESULT_FIELDS = {"Module.Rfft": ["out_re", "out_im"], "Module.IRfft": ["out_signal"]}


def normal(*shape):
    return floats(RNG.normal(size=shape))


def case(name, expected, **fields):
    CASES.append(pytest.param(name, expected, fields, id=name))


def twin(node, outputs="y", **arrays):
    source = model("", f"{outputs.replace(' ', ',')} = {node}", outputs, opset=20, **arrays)
    return onnxruntime.InferenceSession(source.SerializeToString()).run(None, {})


X, Y, UNIT = normal(2, 3, 4), normal(2, 1, 4), floats(RNG.uniform(0.1, 0.9, (2, 3)))
K, SMALL = ints(RNG.integers(-99, 99, (2, 3))), ints([[1, 2, 3]])
P, Q = X > 0, Y > 0
SPECIAL = floats([0, -0.0, 1, -2, np.inf, -np.inf, np.nan])


def as_list(expected):
    return expected if isinstance(expected, list) else [expected]


def stream_of(name, expected, fields):
    stream = Stream()

    def place(value):
        if isinstance(value, list):
            return [place(item) for item in value]
        return stream.init(value) if isinstance(value, np.ndarray) else value

    fields = {key: place(value) for key, value in fields.items()}
    outs = [stream.tensor(y.shape, y.dtype) for y in as_list(expected)]
    keys = RESULT_FIELDS.get(name, ["out", "out_indices"])
    stream.op(name, **fields, **dict(zip(keys, outs, strict=False)))
    return stream
