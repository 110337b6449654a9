"""Recurrent layers, attention, Fourier transforms and com.microsoft ops, against ONNX Runtime."""

import numpy as np
import pytest
from random_nodes import Draw, Node, compare
from small_models import assert_same, floats, ints, model

ACTIVATIONS = ["Sigmoid", "Tanh", "Softsign", "HardSigmoid", "ScaledTanh", "LeakyRelu", "Elu"]


def recurrent(d, op, gates, activations, **attributes):
    length, batch, size, hidden = d.pick(1, 3, 9), d.int(1, 3), d.int(1, 9), d.pick(3, 20)
    direction = d.pick("forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    attributes |= {"hidden_size": hidden, "direction": direction, "clip": d.maybe(1.5)}
    if d.flag():
        count = ways * activations
        attributes["activations"] = [d.pick(*ACTIVATIONS) for _ in range(count)]
        attributes["activation_alpha"] = attributes["activation_beta"] = [0.3] * count
    inputs = [
        d.normal(length, batch, size),
        d.normal(ways, gates * hidden, size) / 2,
        d.normal(ways, gates * hidden, hidden) / 4,
        d.maybe(d.normal(ways, 2 * gates * hidden)),
        d.maybe(d.integers(1, length, batch, dtype=np.int32)),
        d.maybe(d.normal(ways, batch, hidden)),
    ]
    if op == "LSTM":
        inputs += [d.maybe(d.normal(ways, batch, hidden)), d.maybe(d.normal(ways, 3 * hidden))]
    return Node(op, inputs, attributes, "y h c" if op == "LSTM" else "y h", (0, 1), 14)


def lstm(d):
    return recurrent(d, "LSTM", 4, 3, input_forget=d.flag())


def gru(d):
    return recurrent(d, "GRU", 3, 2, linear_before_reset=d.flag())


def rnn(d):
    return recurrent(d, "RNN", 1, 1)


def attention(d):
    groups, length, keys, past = d.int(1, 2), d.int(1, 9), d.int(1, 20), d.pick(0, 3)
    heads = groups * d.int(1, 2)
    inputs = [d.normal(2, heads, length, 8), d.normal(2, groups, keys, 8)]
    inputs.append(d.normal(2, groups, keys, 5))
    attributes = {"is_causal": d.flag(), "softcap": d.maybe(2.0), "scale": d.maybe(0.2)}
    if d.flag():
        inputs = [x.swapaxes(1, 2).reshape(2, x.shape[2], -1) for x in inputs]
        attributes |= {"q_num_heads": heads, "kv_num_heads": groups}
    bias = d.normal(*d.pick((), (2, 1), (2, heads)), length, past + keys)
    bias[..., 0] = 1
    inputs.append(d.pick(None, bias, bias > 0))
    if past:
        inputs += [d.normal(2, groups, past, 8), d.normal(2, groups, past, 5)]
    return Node("Attention", inputs, attributes, "y k v" if past else "y", opset=23)


def rotary_embedding(d):
    rotated = d.pick(4, 8)
    attributes = {"interleaved": d.flag(), "rotary_embedding_dim": rotated, "num_heads": 3}
    x, positions = d.pick(d.normal(2, 5, 24), d.normal(2, 3, 5, 8)), d.maybe(d.integers(0, 6, 2, 5))
    tables = d.normal(2, *((2, 5) if positions is None else (7,)), rotated // 2)
    return Node("RotaryEmbedding", [x, *tables, positions], attributes, opset=23)


def dft(d):
    inverse, onesided = d.flag(), d.flag()
    x = d.normal(*d.ints(2, 9, 3), 1 + inverse if onesided else d.int(1, 2))
    length = None if inverse and onesided else d.maybe(ints(d.int(2, 12)))
    inputs = [x, length, ints(d.pick(1, 2, -2, -3))]
    return Node("DFT", inputs, {"inverse": inverse, "onesided": onesided}, free=(0, 1))


def stft(d):
    length = d.int(2, 12)
    inputs = [d.normal(2, 40, 1), ints(d.int(1, 7)), d.maybe(d.normal(length)), ints(length)]
    return Node("STFT", inputs, {"onesided": d.flag()}, free=(0, 1))


def window(d):
    op = d.pick("HannWindow", "HammingWindow", "BlackmanWindow")
    return Node(op, [ints(d.int(2, 30))], {"periodic": d.flag()})


def mel_weight_matrix(d):
    sizes = [ints(d.int(2, 40)), ints(d.pick(64, 400)), ints(16000)]
    return Node("MelWeightMatrix", [*sizes, d.uniform(1, 99), d.uniform(3000, 7000)])


def key_mask(d, length, keys, *more):
    lengths = d.integers(2, keys, 2, dtype=np.int32)
    square = d.integers(0, 1, 2, length, keys, dtype=np.int32)
    square[..., 0] = 1
    return d.pick(None, lengths, square[:, 0], square, *more)


def packed_attention(d):
    length, past, width = d.int(3, 9), d.pick(0, 4), d.pick(8, 12)
    past *= width == 8
    keys = past + length
    inputs = [d.normal(2, length, 7), d.normal(7, 16 + width) / 2, d.normal(16 + width)]
    inputs.append(key_mask(d, length, keys, np.array([keys, keys - 1, 1, 0], np.int32)))
    inputs.append(d.normal(2, 2, 2, past, 4) if past else None)
    inputs.append(None if past else d.maybe(d.normal(1, 2, length, keys)))
    attributes = {"num_heads": 2, "qkv_hidden_sizes": [8, 8, width], "unidirectional": d.flag()}
    return Node("com.microsoft.Attention", inputs, attributes, "y p" if past else "y", (0, 1))


def multi_head_attention(d):
    length, past = d.int(2, 9), d.pick(0, 4)
    keys = past + length
    inputs = [*d.normal(3, 2, length, 8), d.maybe(d.normal(24)), key_mask(d, length, keys)]
    inputs.append(d.maybe(d.normal(2, 2, length, keys)))
    if past:
        inputs += list(d.normal(2, 2, 2, past, 4))
    attributes = {"num_heads": 2, "unidirectional": d.flag(), "scale": d.maybe(0.3)}
    return Node("com.microsoft.MultiHeadAttention", inputs, attributes, "y k v" if past else "y")


def skip_layer_norm(d):
    inputs = [d.normal(2, 3, 20), d.normal(d.int(1, 2), 3, 20), d.normal(20)]
    inputs += [d.maybe(d.normal(20)), d.maybe(d.normal(20))]
    return Node("com.microsoft.SkipLayerNormalization", inputs, {"epsilon": 0.1}, "y   sum")


def embed_layer_norm(d):
    ids, segments, positions = d.integers(0, 5, 3, 2, 4, dtype=np.int32)
    tables, mask = d.normal(3, 6, 20), np.array([[1, 1, 1, 1], [1, 1, 0, 0]], np.int32)
    inputs = [ids, segments, *tables, *d.normal(2, 20), d.maybe(mask), d.maybe(positions)]
    return Node("com.microsoft.EmbedLayerNormalization", inputs, {}, "y lengths sum", (0, 1))


def gelu(d):
    op, bias = d.pick(("Gelu", 0), ("QuickGelu", 0), ("BiasGelu", 1), ("FastGelu", d.flag()))
    return Node(f"com.microsoft.{op}", [d.normal(3, 20) * 3, d.normal(20)][: 1 + bias])


def fused_matmul(d):
    flags = {name: d.flag() for name in ("transA", "transB", "transBatchA", "transBatchB")}
    return Node("com.microsoft.FusedMatMul", list(d.normal(2, 3, 3, 3, 3)), flags | {"alpha": 0.5})


# How many nodes to draw from each.
NODES = {
    lstm: 6,
    gru: 6,
    rnn: 2,
    attention: 6,
    rotary_embedding: 4,
    dft: 6,
    stft: 2,
    window: 2,
    mel_weight_matrix: 2,
    packed_attention: 6,
    multi_head_attention: 4,
    skip_layer_norm: 2,
    embed_layer_norm: 2,
    gelu: 8,
    fused_matmul: 4,
}


@pytest.mark.parametrize(("draw", "seed"), [(f, i) for f, n in NODES.items() for i in range(n)])
def test_against_onnxruntime(rlx, draw, seed):
    compare(rlx, draw(Draw(seed)), dynamic=seed % 2)


def sum_so_far(direction):
    body = f'y, h = RNN<activations=["Affine"], direction="{direction}">(x, one, one, , lengths)'
    return model("float[n, 1, 1] x, int32[1] lengths", body, "y h", one=floats([[[1]]]))


@pytest.mark.parametrize(
    ("direction", "x", "length", "expected", "last"),
    [
        ("forward", [], 0, [], 0),
        ("forward", [1, 2, np.nan], 2, [1, 3, 0], 3),
        ("reverse", [1, 2, np.inf], 2, [3, 2, 0], 3),
    ],
)
def test_nothing_after_the_end_of_a_sequence_counts(rlx, direction, x, length, expected, last):
    feed = {"x": floats(x).reshape(-1, 1, 1), "lengths": np.array([length], np.int32)}
    y, h = rlx.run(sum_so_far(direction), **feed)
    assert_same(y, floats(expected).reshape(-1, 1, 1, 1))
    assert_same(h, floats([[[last]]]))
