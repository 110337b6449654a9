"""The ops of onnxruntime-genai's models, against ONNX Runtime's kernels."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

HEADS, GROUPS, SIZE = 6, 2, 16
RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def one_node(op, inputs, outputs=1, constants=(), **attributes):
    """`inputs` has None for one that is left out. Each size of the others is a constant."""
    names = [f"in{i}" if x is not None else "" for i, x in enumerate(inputs)]
    fixed = [
        x if isinstance(x, TensorProto) else numpy_helper.from_array(x)
        for x in (inputs[i] for i in constants)
    ]
    for index, tensor in zip(constants, fixed, strict=True):
        tensor.name = names[index]
    feed = {
        n: x for i, (n, x) in enumerate(zip(names, inputs, strict=True)) if n and i not in constants
    }
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feed.items()
    ]
    results = [f"out{i}" for i in range(outputs)]
    node = helper.make_node(op, names, results, domain="com.microsoft", **attributes)
    graph = helper.make_graph(
        [node], op, declared, list(map(helper.make_empty_tensor_value_info, results)), fixed
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feed


def both(engine, model, feed):
    theirs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    return engine.run(model, **feed), theirs


def assert_close(ours, theirs, tolerance=2e-5):
    np.testing.assert_allclose(ours, theirs, atol=tolerance * abs(theirs).max(), strict=True)


def grouped(lengths, count, capacity, *, packed=False, rotary=0, extra=None, **attributes):
    batch, total = len(lengths), max(lengths)
    parts = [floats(batch, count, heads * SIZE) for heads in (HEADS, GROUPS, GROUPS)]
    inputs = [np.concatenate(parts, 2), None, None] if packed else parts
    inputs += [None if capacity is None else floats(batch, GROUPS, capacity, SIZE) for _ in "kv"]
    inputs += [np.int32(lengths) - 1, np.array(total, np.int32)]
    inputs += [floats(80, rotary) if rotary else None for _ in "cs"]
    inputs += [(extra or {}).get(index) for index in range(9, max(extra or [0]) + 1)]
    attributes |= {"num_heads": HEADS, "kv_num_heads": GROUPS, "do_rotary": int(rotary > 0)}
    return *one_node("GroupQueryAttention", inputs, 3, **attributes), lengths, count


SLIDING = {"local_window_size": 5, "sliding_window_cache": 1}
GROUPED = {
    "prompt": grouped([9], 9, 0, rotary=8),
    "no past": grouped([9], 9, None),
    "padded prompts": grouped([9, 4], 9, 20, packed=True, rotary=8),
    "step": grouped([41], 1, 40, packed=True, rotary=8),
    "ragged step in a shared buffer": grouped([41, 7], 1, 64, rotary=8, rotary_interleaved=1),
    "second prompt": grouped([45], 13, 64, rotary=8, scale=0.3),
    "window": grouped([60], 27, 64, local_window_size=7),
    "window's step": grouped([60], 1, 64, local_window_size=7),
    "soft cap": grouped([20], 7, 32, softcap=1.5),
    "smooth": grouped([20], 7, 32, smooth_softmax=1),
    "sinks": grouped([20], 1, 32, extra={11: floats(HEADS)}),
    "bias": grouped([20], 7, 32, extra={10: floats(1, HEADS, 7, 20)}),
    "positions": grouped([20], 3, 32, rotary=8, extra={9: np.array([[5, 2, 70]])}),
    "first positions": grouped([3], 3, 32, rotary=8, extra={9: np.array([[5, 6, 7]])}),
    "sliding prompt": grouped([17], 17, 8, rotary=8, **SLIDING),
    "sliding step": grouped([13, 3], 1, 8, rotary=8, **SLIDING),
    "sliding chunk": grouped([30], 4, 5, **SLIDING),
}


@pytest.mark.parametrize("name", GROUPED)
def test_group_query_attention(engine, name):
    model, feed, lengths, count = GROUPED[name]
    ours, theirs = both(engine, model, feed)
    assert [x.shape for x in ours] == [x.shape for x in theirs]
    # What lies past an entry's length is unspecified.
    for entry, length in enumerate(lengths):
        assert_close(ours[0][entry, : min(count, length)], theirs[0][entry, : min(count, length)])
        kept = min(length, 5) if "sliding" in name else length
        for cache in (1, 2):
            assert_close(ours[cache][entry, :, :kept], theirs[cache][entry, :, :kept])


@pytest.mark.parametrize("last", [-1, 20])
def test_lengths_that_do_not_fit(engine, last):
    model, feed, *_ = grouped([20], 1, 32)
    assert "seqlens_k does not fit" in engine.error(model, **feed | {"in5": np.int32([last])})


@pytest.mark.parametrize(
    ("shape", "positions", "attributes"),
    [
        ((2, 3, 32), [[0, 4, 9], [1, 1, 2]], {}),
        ((2, 3, 32), [5], {"interleaved": 1}),
        ((2, 2, 3, 8), [[0, 4, 9], [1, 1, 2]], {}),
        ((1, 3, 32), [[3, 2, 1]], {"num_heads": 2, "rotary_embedding_dim": 8}),
    ],
)
def test_rotary_embedding(engine, shape, positions, attributes):
    inputs = [floats(*shape), np.array(positions), floats(10, 4), floats(10, 4)]
    (ours,), (theirs,) = both(engine, *one_node("RotaryEmbedding", inputs, **attributes))
    assert_close(ours, theirs)


def random_bytes(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_gather_of_packed_bytes(engine, bits, has_zeros):
    zeros = [random_bytes(7, 4 * bits // 8)] if has_zeros else []
    inputs = [random_bytes(7, 64 * bits // 8), np.array([[0, -1], [3, 3]]), floats(7, 4), *zeros]
    constants = [0, 2, 3][: len(inputs) - 1]
    case = one_node("GatherBlockQuantized", inputs, 1, constants, bits=bits, block_size=16)
    (ours,), (theirs,) = both(engine, *case)
    assert_close(ours, theirs)


@pytest.mark.parametrize(("gathered", "along"), [(0, 1), (1, 1), (1, 0), (-1, 2)])
def test_gather_of_int4(engine, gathered, along):
    shape = [20, 36, 18]
    blocks = [-(-size // 16) if axis == along else size for axis, size in enumerate(shape)]

    def nibbles(sizes):
        raw = random_bytes(np.prod(sizes) // 2).tobytes()
        return helper.make_tensor("", TensorProto.INT4, sizes, raw, raw=True)

    inputs = [nibbles(shape), np.int32([17, 0, -2]), floats(*blocks), nibbles(blocks)]
    axes = {"gather_axis": gathered, "quantize_axis": along, "block_size": 16}
    (ours,), (theirs,) = both(
        engine, *one_node("GatherBlockQuantized", inputs, 1, [0, 2, 3], **axes)
    )
    assert_close(ours, theirs)


SWIGLU = {"activation_type": "swiglu", "swiglu_fusion": 1, "activation_alpha": 1.702}


@pytest.mark.parametrize(
    "attributes",
    [
        SWIGLU | {"k": 2, "normalize_routing_weights": 1, "activation_beta": 1.0},
        SWIGLU | {"k": 3, "swiglu_limit": 2.0},
        {"activation_type": "relu"},
        {"activation_type": "gelu", "k": 2},
        {"activation_type": "silu", "k": 5},
    ],
)
def test_experts(engine, attributes):
    width = 48 if attributes["activation_type"] == "swiglu" else 24
    inputs = [floats(2, 3, 16), floats(6, 5), floats(5, width, 16), floats(5, width)]
    inputs += [floats(5, 16, 24), floats(5, 16)]
    (ours,), (theirs,) = both(engine, *one_node("MoE", inputs, 1, [2, 3, 4, 5], **attributes))
    assert_close(ours, theirs, 2e-4)


@pytest.mark.parametrize("normalizes", [0, 1])
@pytest.mark.parametrize(
    ("bits", "block", "has_zeros"), [(4, 0, False), (8, 0, False), (4, 32, False), (4, 32, True)]
)
def test_quantized_experts(engine, bits, block, has_zeros, normalizes):
    inputs, zeros = [floats(7, 64), floats(7, 4)], []
    for outputs, depth in [(256, 64), (64, 128)]:
        scales = floats(4, outputs, *([depth // block] if block else [])) / 2**bits
        inputs += [random_bytes(4, outputs, depth * bits // 8), scales, floats(4, outputs)]
        zeros += [random_bytes(4, outputs, depth // block // 2)] if has_zeros else []
    inputs += [None] * 3 + zeros if zeros else []
    attributes = (
        SWIGLU | {"k": 2, "expert_weight_bits": bits} | ({"block_size": block} if block else {})
    )
    constants = [i for i, x in enumerate(inputs) if i > 1 and x is not None]
    case = one_node(
        "QMoE", inputs, 1, constants, normalize_routing_weights=normalizes, **attributes
    )
    (ours,), (theirs,) = both(engine, *case)
    assert_close(ours, theirs, 2e-4)
