"""The fused and quantized ops that ONNX Runtime's tools write, against ONNX Runtime."""

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto
from single_nodes import Case, int32, microsoft, normal, random, seeded, steps  # noqa: F401
from small_models import floats


@pytest.mark.parametrize("axis", [1, -1])
def test_simplified_layer_norm(axis):
    x = normal(2, 3, 20)
    Case("SimplifiedLayerNormalization", [x, normal(*x.shape[axis:])], "y r", axis=axis).check()


@pytest.mark.parametrize("outputs", ["y", "y mean inverse sum"])
@pytest.mark.parametrize(("kind", "vectors"), [("", 3), ("Simplified", 1), ("Simplified", 2)])
def test_skip_norms(kind, vectors, outputs):
    inputs = [*normal(2, 2, 3, 20), *normal(vectors, 20)]
    microsoft(f"Skip{kind}LayerNormalization", inputs, outputs, epsilon=0.1).check()


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        *((name, None) for name in (None, "Relu", "Tanh", "Sigmoid", "HardSwish")),
        ("LeakyRelu", [0.3]),
        ("Clip", [-0.5, 2.0]),
        ("HardSigmoid", [0.3, 0.4]),
    ],
)
def test_fused_conv(activation, parameters):
    inputs = [normal(1, 2, 5, 5), normal(3, 2, 3, 3), normal(3), normal(1, 3, 3, 3)]
    microsoft("FusedConv", inputs, activation=activation, activation_params=parameters).check()


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        *((name, "") for name in ("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign")),
        *((name, "alpha") for name in ("Elu", "Celu", "LeakyRelu", "ThresholdedRelu")),
        *((name, "alpha beta") for name in ("HardSigmoid", "ScaledTanh", "ParametricSoftplus")),
        ("Selu", "alpha gamma"),
    ],
)
def test_fused_gemm(activation, parameters):
    given = {f"activation_{name}": 0.3 + i for i, name in enumerate(parameters.split())}
    inputs = [normal(4, 5), normal(6, 5), normal(6)]
    microsoft("FusedGemm", inputs, transB=1, beta=0.5, activation=activation, **given).check()


# ONNX Runtime has the next four for GPUs only, so they are compared with what they replace.


@pytest.mark.parametrize("skip_shape", [None, (2, 6), (2, 1, 1, 6), (2, 3, 4, 6)])
def test_group_norms(skip_shape):
    x, (scale, shift, bias) = normal(2, 3, 4, 6), normal(3, 6)
    skip = normal(*skip_shape) if skip_shape else None
    total = x if skip is None else x + bias + (skip[:, None, None] if skip.ndim == 2 else skip)
    groups = total.reshape(2, 12, 2, 3)
    centered = groups - groups.mean((1, 3), keepdims=True)
    y = (centered / np.sqrt(groups.var((1, 3), keepdims=True) + 1e-5)).reshape(x.shape)
    y = y * scale + shift
    if skip is None:
        inputs = [x.transpose(0, 3, 1, 2).copy(), scale, shift]
        case = microsoft("GroupNorm", inputs, groups=2, activation=0, channels_last=0)
        case.check(y.transpose(0, 3, 1, 2))
    else:
        inputs = [x, scale, shift, skip, bias]
        case = microsoft("SkipGroupNorm", inputs, "y sum", groups=2, activation=1)
        case.check(y / (1 + np.exp(-y)), total)


def test_bias_split_gelu():
    x, bias = normal(2, 3, 8), normal(8)
    left, right = np.split(x + bias, 2, -1)
    (gate,) = microsoft("Gelu", [right.copy()]).run(onnxruntime)
    microsoft("BiasSplitGelu", [x, bias]).check(left * gate)


def test_bias_add():
    x, bias, skip = normal(2, 3, 8), normal(8), normal(2, 3, 8)
    microsoft("BiasAdd", [x, bias, skip]).check(x + bias + skip)


def test_nhwc_conv():
    x, weights, bias = normal(1, 2, 5, 6), normal(4, 2, 3, 2), normal(4)
    (y,) = Case("Conv", [x, weights, bias], strides=[2, 1]).run(onnxruntime)
    x, weights, y = (np.moveaxis(a, 1, -1).copy() for a in (x, weights, y))
    microsoft("NhwcConv", [x, weights, bias], strides=[2, 1]).check(y)


def embedding(quantized, words=(1, 8, 3), segments=(0, 1, 1), positions=None):
    shapes = [(9, 8), (4, 8), (2, 8), (8,), (8,)]
    inputs = [int32([words]), int32([segments])]
    inputs += [(steps if quantized else normal)(*shape) for shape in shapes]
    inputs.append(int32([[1] * (len(words) - 1) + [0]]))
    if quantized:
        inputs += [floats(0.01 * i) for i in range(1, 6)] + [np.uint8(120 + i) for i in range(5)]
        return microsoft("QEmbedLayerNormalization", inputs, "y lengths", (0, 1))
    inputs.append(positions and int32([positions]))
    return microsoft("EmbedLayerNormalization", inputs, "y lengths", (0, 1, 8))


@pytest.mark.parametrize("quantized", [False, True])
def test_embeddings(quantized):
    embedding(quantized).check()
    embedding(quantized, words=(1, 9, 3)).check_refused()
    embedding(quantized, words=(1, -1, 3)).check_refused()
    embedding(quantized, segments=(0, 2, 1)).check_refused()
    embedding(quantized, [1] * 5, [0] * 5).check_refused("longer than the table")


def test_embedding_positions():
    embedding(False, positions=(3, 0, 2)).check()
    embedding(False, positions=(4, 0, 2)).check_refused()


@pytest.mark.parametrize("quant_type", [0, 1])
@pytest.mark.parametrize(("depth", "outputs"), [(32, 4), (7, 9)])
def test_matmul_bnb4(quant_type, depth, outputs):
    count = depth * outputs
    inputs = [normal(2, 3, depth), steps(-(-count // 2)), normal(-(-count // 16))]
    sizes = {"K": depth, "N": outputs, "block_size": 16}
    microsoft("MatMulBnb4", inputs, quant_type=quant_type, **sizes).check()


def grouped(x, packed, scales, zeros, groups):
    sizes = {"K": x.shape[1], "N": 3, "bits": 4, "block_size": 16}
    inputs = [x, packed, scales, zeros, groups]
    return microsoft("MatMulNBits", inputs, accuracy_level=4, **sizes)


@pytest.mark.parametrize(("depth", "count"), [(32, 32), (24, 24), (24, 32)])
def test_group_indices(depth, count):
    operands = normal(2, depth), steps(3, 2, 8), normal(3, 2) / 8
    groups = int32(random.integers(0, 2, count))
    grouped(*operands, None, groups).check()
    zeros = floats([[1, 2], [3, 4], [5, 6]])
    grouped(*operands, zeros, groups).check()
    # ONNX Runtime overlooks packed zero points beside group indices.
    expected = grouped(*operands, zeros, groups).run(onnxruntime)
    grouped(*operands, np.uint8([[0x21], [0x43], [0x65]]), groups).check(*expected)
    grouped(*operands, None, groups + 1).check_refused()


def test_qlinear_matmul_of_8_bit_floats():
    def f8(values):
        return np.array(values, ml_dtypes.float8_e4m3fn)

    one, zero = floats(1), f8(0)
    inputs = [f8([[0.5, 1.5]]), one, zero, f8([[0.5, 448], [0.75, 448]]), one, zero, one, zero]
    product = Case("QLinearMatMul", inputs, "product", fed=(), opset=21)
    widened = Case("Cast", [one], fed=(), to=TensorProto.FLOAT).model.graph
    widened.node[0].input[0] = "product"
    product.model.graph.node.extend(widened.node)
    product.model.graph.output[0].name = "y"
    product.check(floats([[1.375, 448]]))
