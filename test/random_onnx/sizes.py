"""Arithmetic on sizes. Each function gives the name of an int64 vector of one element."""

import numpy as np
from drafts import F32, I64
from onnx import TensorProto


def size_of(d, x=None, axis=None):
    x = x or d.pick()
    if not x.rank or (axis is None and d.random.random() < 0.1):
        return d.op("Reshape", d.op("Size", x), [1])
    axis = d.axis_of(x) if axis is None else axis
    if d.random.random() < 0.5:
        return d.op("Shape", x, start=axis, end=axis + 1)
    return d.op("Gather", d.op("Shape", x), [axis])


def from_data(d):
    x = d.pick(exact=True)
    count = d.op("ReduceSum", d.op("Cast", d.op("Greater", x, F32.type(0)), to=TensorProto.INT64))
    return d.op("Mod", d.op("Reshape", count, [1]), [4])


def through_type(d, size):
    """Wraps or rounds on the way."""
    kind, far = d.random.choice([("UINT32", -3), ("INT32", 2**31 - 3), ("FLOAT", 2**24 - 2)])
    offset = [far if d.random.random() < 0.5 else 0]
    narrow = d.op("Cast", d.op("Add", size, offset), to=getattr(TensorProto, kind))
    return d.op("Mod", d.op("Cast", narrow, to=TensorProto.INT64), [7])


def integer(d, depth=2):
    """It may be negative."""
    r = d.random
    if depth == 0 or r.random() < 0.3:
        return from_data(d) if r.random() < 0.15 else size_of(d)
    a = integer(d, depth - 1)
    b = integer(d, depth - 1) if r.random() < 0.3 else [r.randint(1, 4)]
    match r.choice(["Sub", "Sub", "Add", "Mul", "Min", "Max", "divide", "sign", "where", "cast"]):
        case "divide":
            return d.op(r.choice(["Div", "Mod"]), a, [r.randint(2, 3)])
        case "sign":
            return d.op(r.choice(["Neg", "Abs"]), a)
        case "where":
            return d.op("Where", compare(d, a, b), b, integer(d, depth - 1))
        case "cast":
            return through_type(d, a)
        case kind:
            return d.op(kind, *r.sample([a, b], 2))


def count(d, most=5):
    """From 0 to `most`."""
    return d.op("Min", d.op("Max", integer(d), [0]), [most])


def compare(d, a, b):
    return d.op(d.random.choice(["Equal", "Greater", "Less", "GreaterOrEqual"]), a, b)


def condition(d):
    return compare(d, integer(d, 1), [d.random.randint(0, 3)])


def scalar(d, vector):
    return d.op("Squeeze", vector, np.zeros(1, I64))
