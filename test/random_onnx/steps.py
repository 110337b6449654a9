"""Steps that add a few nodes, and no graph, to a draft."""

import numpy as np
import sizes
from drafts import BOOL, F32, I64, Tensor
from onnx import TensorProto, numpy_helper

END = 2**63 - 1
STEPS = []


def step(function):
    STEPS.append(function)
    return function


def broadcast(d, a, b):
    if a.shape is None or b.shape is None:
        return None
    rank = max(a.rank, b.rank)
    pairs = zip(*((1,) * (rank - x.rank) + x.shape for x in (a, b)), strict=True)
    return tuple(p if q in (1, p) else q if p == 1 else d.fresh("d") for p, q in pairs)


@step
def unary(d):
    x, kind = d.pick(), d.random.choice(["Neg", "Relu", "Abs", "Tanh", "Sigmoid"])
    d.keep(d.op(kind, x), x, is_exact=x.is_exact and kind not in ("Tanh", "Sigmoid"))


@step
def binary(d):
    a = d.pick()
    is_safe = d.random.random() < 0.7
    b = d.pick(where=lambda x: not is_safe or x is a or (a.rank and x.shape == a.shape[-1:]))
    y = d.small(d.op(d.random.choice(["Add", "Sub", "Mul", "Max"]), a, b))
    d.keep(y, a, shape=broadcast(d, a, b), is_exact=a.is_exact and b.is_exact)


@step
def like_a_broadcast(d):
    """Only the shape of the sum is used."""
    a, b = d.pick(), d.pick()
    one = numpy_helper.from_array(np.ones(1, F32))
    y = d.op("ConstantOfShape", d.op("Shape", d.op("Add", a, b)), value=one)
    d.keep(y, a, shape=broadcast(d, a, b), is_exact=True)


@step
def size_as_data(d):
    value = d.op("Cast", sizes.integer(d), to=TensorProto.FLOAT)
    d.keep(d.small(value), Tensor("", F32, (1,)))


@step
def sliced(d):
    x, r = d.pick(least_rank=1), d.random
    axis, stride = d.axis_of(x), r.choice([1, 1, 1, 2, -1, -2])

    def bound(far):
        return sizes.integer(d) if r.random() < 0.4 else [r.choice([far, r.randint(-3, 3)])]

    start, end = (bound(0), bound(END)) if stride > 0 else (bound(END), bound(-END))
    d.keep(d.op("Slice", x, start, end, [axis], [stride]), x, shape=d.resized(x, axis))


@step
def padded(d):
    x, r = d.pick(least_rank=1), d.random
    axis, mode = d.axis_of(x), r.choice(["constant", "constant", "edge", "wrap"])
    ends = [sizes.count(d, 2) if r.random() < 0.4 else [r.randint(-1, 2)] for _ in range(2)]
    y = d.op("Pad", x, d.op("Concat", *ends, axis=0), "", [axis], mode=mode)
    d.keep(y, x, shape=d.resized(x, axis))


@step
def joined(d):
    a = d.pick(least_rank=1)
    axis = d.axis_of(a)
    b = d.pick(where=lambda x: x.rank == a.rank and d.resized(x, axis, 0) == d.resized(a, axis, 0))
    y = d.op("Concat", a, b, axis=axis)
    d.keep(y, a, shape=d.resized(a, axis), is_exact=a.is_exact and b.is_exact)


@step
def split(d):
    x = d.pick(least_rank=1)
    axis = d.axis_of(x)
    whole = sizes.size_of(d, x, axis)
    first = d.op("Min", sizes.count(d), whole)
    lengths = d.op("Concat", first, d.op("Sub", whole, first), axis=0)
    for part in d.op("Split", x, lengths, axis=axis, outputs=2):
        d.keep(part, x, shape=d.resized(x, axis))


@step
def reshaped(d):
    x = d.pick()
    if d.random.random() < 0.3:
        return d.keep(d.op("Reshape", x, [-1]), x, shape=(d.fresh("d"),))
    size = sizes.size_of(d, x) if d.random.random() < 0.7 else sizes.integer(d, 1)
    target = d.op("Concat", *d.random.sample([size, [-1]], 2), axis=0)
    d.keep(d.op("Reshape", x, target), x, shape=(d.fresh("d"), d.fresh("d")))


@step
def transposed(d):
    x = d.pick(least_rank=2)
    order = d.random.sample(range(x.rank), x.rank)
    d.keep(d.op("Transpose", x, perm=order), x, shape=tuple(x.shape[axis] for axis in order))


@step
def squeezed(d):
    x = d.pick()
    d.keep(d.op("Squeeze", x), x, shape=None)


@step
def expanded(d):
    x = d.pick(least_rank=0)
    target = d.op("Concat", sizes.count(d, 3), *[[1]] * x.rank, axis=0)
    d.keep(d.op("Expand", x, target), x, shape=(d.fresh("d"), *x.shape))


@step
def tiled(d):
    x = d.pick(least_rank=1)
    axis = d.axis_of(x)
    repeats = [sizes.count(d, 2) if each == axis else [1] for each in range(x.rank)]
    d.keep(d.op("Tile", x, d.op("Concat", *repeats, axis=0)), x, shape=d.resized(x, axis))


@step
def counted(d):
    start, end = (sizes.scalar(d, d.op("Mod", sizes.integer(d), [9])) for _ in range(2))
    y = d.op("Range", start, end, I64.type(d.random.choice([1, 2, -1])))
    d.keep(d.op("Cast", y, to=TensorProto.FLOAT), Tensor("", F32, (d.fresh("d"),)))


@step
def reduced(d):
    x = d.pick(least_rank=1)
    axis, keeps = d.axis_of(x), d.random.randint(0, 1)
    kind = d.random.choice(["ReduceSum", "ReduceMax", "ReduceMin"])
    shape = d.resized(x, axis, 1) if keeps else x.shape[:axis] + x.shape[axis + 1 :]
    d.keep(d.small(d.op(kind, x, [axis], keepdims=keeps)), x, shape=shape)


@step
def along_an_axis(d):
    x = d.pick(least_rank=1)
    axis = d.axis_of(x)
    if d.random.random() < 0.5:
        return d.keep(d.op("Softmax", x, axis=axis), x, is_exact=False)
    d.keep(d.small(d.op("CumSum", x, I64.type(axis), reverse=d.random.randint(0, 1))), x)


@step
def multiplied(d):
    x = d.pick(least_rank=2)
    if isinstance(x.shape[-1], int):
        other, columns = d.weights(x.shape[-1], 3), 3
    else:
        other = d.op("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
        columns = x.shape[-2]
    d.keep(d.small(d.op("MatMul", x, other)), x, shape=(*x.shape[:-1], columns))


@step
def windowed(d):
    x, r = d.pick(), d.random
    line, kernel = d.op("Reshape", x, [1, 1, -1]), r.randint(1, 3)
    window = {"kernel_shape": [kernel], "strides": [r.randint(1, 2)]}
    if r.random() < 0.5:
        y = d.small(
            d.op("Conv", line, d.weights(2, 1, kernel), pads=[r.randint(0, 1)] * 2, **window)
        )
        return d.keep(y, x, shape=(1, 2, d.fresh("d")))
    y = d.op("MaxPool", line, ceil_mode=r.randint(0, 1), **window)
    d.keep(y, x, shape=(1, 1, d.fresh("d")))


@step
def resized(d):
    x, r = d.pick(least_rank=1), d.random
    axis, scales = d.axis_of(x), np.ones(x.rank, F32)
    scales[axis] = r.choice([1 / 3, 0.5, 0.6, 1.2, 1.5, 2])
    y = d.op(
        "Resize",
        x,
        "",
        scales,
        coordinate_transformation_mode=r.choice(["asymmetric", "half_pixel", "align_corners"]),
        nearest_mode=r.choice(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]),
    )
    d.keep(y, x, shape=d.resized(x, axis))


@step
def gathered(d):
    x, source = d.pick(least_rank=1), d.pick(exact=True)
    axis = d.axis_of(x)
    indices = d.op("Cast", d.op("Reshape", source, [-1]), to=TensorProto.INT64)
    if d.random.random() < 0.85:
        limit = d.op("Max", sizes.size_of(d, x, axis), [1])
        indices = d.op("Mod", indices, limit, fmod=d.random.randint(0, 1))
    indices = d.op("Slice", indices, [0], [4])
    d.keep(d.op("Gather", x, indices, axis=axis), x, shape=d.resized(x, axis))


@step
def selected(d):
    x = d.pick(least_rank=1, exact=True)
    flat, length = d.op("Reshape", x, [-1]), d.fresh("d")
    match d.random.choice(["NonZero", "Compress", "TopK", "Unique"]):
        case "NonZero":
            y = d.op("Cast", d.op("NonZero", d.op("Relu", x)), to=TensorProto.FLOAT)
            return d.keep(d.small(y), x, shape=(x.rank, length))
        case "Compress":
            y = d.op("Compress", flat, d.op("Greater", flat, F32.type(0)), axis=0)
        case "TopK":
            k = d.op("Min", sizes.count(d), d.op("Shape", flat))
            y = d.op("TopK", flat, k, outputs=2)[0]
        case "Unique":
            y = d.op("Unique", flat)
    d.keep(y, x, shape=(length,))


@step
def masked(d):
    x = d.pick(exact=True)
    mask = d.keep(d.op("Less", x, F32.type(1)), x, dtype=BOOL)
    d.keep(d.op("Where", mask, F32.type(2), x), x)


@step
def quantized(d):
    """Scales are powers of two, so that ties are exact."""
    x, r = d.pick(least_rank=0, exact=True), d.random
    kind = r.choice([np.uint8, np.int8])

    def round_trip(value, scale):
        parameters = F32.type(scale), kind(r.randint(0, 9))
        return d.op("DequantizeLinear", d.op("QuantizeLinear", value, *parameters), *parameters)

    y = round_trip(x, r.choice([0.5, 1, 2]))
    if x.rank >= 2 and isinstance(x.shape[-1], int):
        weights = d.weights(x.shape[-1], x.shape[-1]).astype(np.int8)
        y = d.op("MatMul", y, d.op("DequantizeLinear", weights, F32.type(0.5)))
    elif r.random() < 0.5:
        y = d.op("Add", y, round_trip(x, 2))
    d.keep(d.small(round_trip(y, r.choice([1, 2, 4]))), x)
