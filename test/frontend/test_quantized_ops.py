"""The quantized ops of com.microsoft, and blocked quantization, against ONNX Runtime."""

import itertools

import numpy as np
import onnxruntime
import pytest
from random_nodes import Draw, Node
from small_models import floats, model

BYTES = (np.uint8, np.int8)


def steps(d, dtype, *shape):
    return d.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, *shape, dtype=dtype)


def weights(d, *shape):
    """Seven bits, on which ONNX Runtime's AVX2 kernels cannot saturate."""
    return d.integers(-63, 63, *shape, dtype=np.int8)


def parameters(d, dtype, scale=0.02, optional=False):
    """A scale, and a zero point near enough to the middle that few results saturate."""
    zero = d.integers(-20, 20) + (128 if dtype == np.uint8 else 0)
    zero = zero.astype(dtype)
    return [d.uniform(scale, 2 * scale), d.maybe(zero) if optional else zero]


def tensor(d, dtype, *shape, optional=False):
    return [steps(d, dtype, *shape), *parameters(d, dtype, optional=optional)]


def microsoft(op, inputs, free=(0,), **attributes):
    return Node(f"com.microsoft.{op}", inputs, attributes, free=free)


def binary(op):
    def draw(d):
        dtype = d.pick(*BYTES)
        a = tensor(d, dtype, 3, 4, 19)
        b = tensor(d, dtype, *d.pick((3, 4, 19), (4, 1), ()))
        return microsoft(op, [*a, *b, *parameters(d, dtype, 0.05)])

    draw.__name__ = op
    return draw


def sigmoid(d):
    dtype = d.pick(*BYTES)
    return microsoft("QLinearSigmoid", [*tensor(d, dtype, 5, 40), *parameters(d, dtype, 0.008)])


def leaky_relu(d):
    dtype = d.pick(*BYTES)
    inputs = [*tensor(d, dtype, 5, 40), *parameters(d, dtype, optional=True)]
    return microsoft("QLinearLeakyRelu", inputs, alpha=d.maybe(0.3))


def softmax(d):
    dtype = d.pick(*BYTES)
    inputs = [*tensor(d, dtype, 4, 5, 6), floats(1 / 256), dtype(np.iinfo(dtype).min)]
    return microsoft("QLinearSoftmax", inputs, axis=d.pick(1, -1, None), opset=d.pick(11, 13))


def global_average_pool(d):
    dtype = d.pick(*BYTES)
    inputs = [*tensor(d, dtype, 6, 5, 7, 9), *parameters(d, dtype, 0.005)]
    return microsoft("QLinearGlobalAveragePool", inputs, channels_last=d.flag())


def average_pool(d):
    dtype = d.pick(*BYTES)
    return microsoft(
        "QLinearAveragePool",
        [*tensor(d, dtype, 2, 6, 7, 9), *parameters(d, dtype)],
        kernel_shape=[3, 2],
        strides=d.ints(1, 2, 2),
        pads=d.ints(0, 1, 4),
        count_include_pad=d.flag(),
        channels_last=d.flag(),
    )


def concat(d):
    dtype = d.pick(*BYTES)
    parts = [each for width in (3, 20, 1) for each in tensor(d, dtype, 4, width)]
    return microsoft("QLinearConcat", [*parameters(d, dtype), *parts], axis=d.pick(1, -1))


def where(d):
    dtype = d.pick(*BYTES)
    inputs = [d.normal(4, 30) > 0, *tensor(d, dtype, 4, 30), *tensor(d, dtype, 30)]
    return microsoft("QLinearWhere", [*inputs, *parameters(d, dtype)])


def gemm(d):
    dtype, flip_a, flip_b, each = d.pick(*BYTES), d.flag(), d.flag(), d.pick((), (19,))
    inputs = tensor(d, dtype, *((33, 6) if flip_a else (6, 33)))
    inputs.append(weights(d, *((19, 33) if flip_b else (33, 19))))
    inputs += [d.uniform(0.01, 0.02, *each), d.integers(-3, 3, *each, dtype=np.int8)]
    inputs.append(d.maybe(d.integers(-5000, 5000, *d.pick((19,), (6, 19)), dtype=np.int32)))
    inputs += d.pick([], parameters(d, dtype, 0.2))
    return microsoft("QGemm", inputs, (flip_a,), transA=flip_a, transB=flip_b, alpha=d.maybe(0.5))


def columns(d):
    """The scale and the zero point of weights with 19 columns, and a bias."""
    each = d.pick((), (19,))
    zero = d.integers(-3, 3, *each, dtype=np.int8)
    return d.uniform(0.01, 0.02, *each), d.maybe(zero), d.maybe(d.normal(19))


def dynamic_matmul(d):
    return microsoft("DynamicQuantizeMatMul", [d.normal(2, 5, 33), weights(d, 33, 19), *columns(d)])


def matmul_to_float(d):
    a, a_scale, a_zero = tensor(d, np.uint8, 2, 5, 33, optional=True)
    scale, zero, bias = columns(d)
    return microsoft(
        "MatMulIntegerToFloat", [a, weights(d, 33, 19), a_scale, scale, a_zero, zero, bias]
    )


def quantize(d):
    inputs = [d.normal(3, 4, 9), d.uniform(0.01, 0.02, 4), steps(d, d.pick(np.int8, np.uint16), 4)]
    return microsoft("QuantizeLinear", inputs, axis=1)


def dequantize(d):
    dtype = d.pick(np.uint8, np.int16)
    inputs = [steps(d, dtype, 3, 4, 9), d.uniform(0.01, 0.02, 9), steps(d, dtype, 9)]
    return microsoft("DequantizeLinear", inputs, axis=-1)


def blocked(d):
    axis, length = d.int(0, 1), d.pick(12, 12, 10)
    shape, each = (np.roll((size, 5), axis) for size in (length, 3))
    op, x = d.pick(
        ("QuantizeLinear", d.normal(*shape)), ("DequantizeLinear", steps(d, np.int8, *shape))
    )
    inputs = [x, d.uniform(0.01, 0.02, *each), steps(d, np.int8, *each)]
    return Node(op, inputs, {"axis": axis - 2 * d.flag(), "block_size": 4}, free=(1 - axis,))


def compare(command, node, dynamic=False, tolerance=1e-5):
    graph, feed = node.build(dynamic)
    [wanted] = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, feed)
    [found] = command.run(graph, **feed)
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    difference = np.abs(found.astype(np.float64) - wanted)
    if wanted.dtype.kind == "f":
        assert difference.max() <= tolerance * np.abs(wanted).max()
    else:
        # A value halfway between two steps may go to either.
        assert difference.max() <= 1
        assert difference.mean() <= 0.01


NODES = {
    binary("QLinearAdd"): 4,
    binary("QLinearMul"): 2,
    sigmoid: 2,
    leaky_relu: 2,
    softmax: 4,
    global_average_pool: 3,
    average_pool: 4,
    concat: 2,
    where: 2,
    gemm: 8,
    dynamic_matmul: 3,
    matmul_to_float: 3,
    quantize: 2,
    dequantize: 2,
    blocked: 6,
}


@pytest.mark.parametrize(("draw", "seed"), [(f, i) for f, n in NODES.items() for i in range(n)])
def test_against_onnxruntime(rlx, draw, seed):
    compare(rlx, draw(Draw(seed)), dynamic=seed % 2)


def matmul_n_bits(d, bits, zeros, level, dtype=np.float32):
    # With 2 bits, ONNX Runtime ignores the level for blocks of 16.
    block, outputs = d.pick(32 if bits == 2 else 16, 32, 64), d.pick(5, 24)
    blocks = d.pick(1, 3, 4)
    depth = blocks * block - d.pick(0, 5)
    x = d.normal(2, 3, depth)
    x[0, 0, :block] = 0
    zero = {
        "none": None,
        "packed": steps(d, np.uint8, outputs, -(-blocks * bits // 8)),
        "float": d.uniform(0, 2**bits, outputs, blocks).astype(dtype),
    }[zeros]
    inputs = [
        x.astype(dtype),
        steps(d, np.uint8, outputs, blocks, block * bits // 8),
        d.uniform(-0.1, 0.1, *d.pick((outputs, blocks), (outputs * blocks,))).astype(dtype),
        zero,
        None,
        d.maybe(d.normal(outputs).astype(dtype)),
    ]
    sizes = {"K": depth, "N": outputs, "bits": bits, "block_size": block}
    return microsoft("MatMulNBits", inputs, accuracy_level=level, **sizes)


@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize(
    ("bits", "zeros"),
    [*itertools.product((2, 4, 8), ("none", "packed")), (2, "float"), (4, "float")],
)
def test_matmul_n_bits(rlx, bits, zeros, level):
    compare(rlx, matmul_n_bits(Draw([bits, len(zeros), level]), bits, zeros, level))


def test_matmul_n_bits_in_f16(rlx):
    compare(rlx, matmul_n_bits(Draw(0), 4, "packed", 0, np.float16), tolerance=2e-3)


@pytest.mark.parametrize(
    ("attributes", "inputs", "message"),
    [
        ("K=16, N=2, block_size=16, bits=3", "x, b, s", "weights of 3 bits"),
        ("K=16, N=2, block_size=24", "x, b, s", "a power of two from 16, found 24"),
        ("K=16, N=3, block_size=16", "x, b, s", "3 rows of 8 bytes in input 1"),
        ("K=12, N=2, block_size=16", "x, b, s", "a last axis of K = 12"),
        ("K=16, N=2, block_size=16", "x, b, x", "the elements of [2, 1, 1] in input 2"),
        ("K=16, N=2, block_size=16", "x, b, s, b", "2 rows of 1 bytes in input 3"),
        ("K=16, N=2, block_size=16", "x, b, s, , s", "group indices"),
        ("K=16, N=2, block_size=16", "x, fed, s", "known only at run time"),
        (f"K={2**63 - 1}, N=2, block_size=16", "x, b, s", "MatMulNBits"),
    ],
)
def test_misuse_of_matmul_n_bits_is_named(rlx, attributes, inputs, message):
    body = f"y = com.microsoft.MatMulNBits<{attributes}>({inputs})"
    packed = np.ones((2, 1, 8), np.uint8)
    graph = model("float[1, 16] x, uint8[2, 1, 8] fed", body, b=packed, s=floats([1, 2]))
    assert message in rlx.error(graph, x=np.ones((1, 16), np.float32), fed=packed)
