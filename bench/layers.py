"""Single layers at the sizes that real models give them, for time_layers.py.

A layer is its nodes in ONNX's text syntax, with the output y, then its inputs and its weights. Each
of those is an array, or a shape to fill with floats from -1 to 1.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Tensors = dict[str, Array | tuple[int, ...]]
Layer = tuple[str, Tensors, Tensors]

random = np.random.default_rng(0)
LAYERS: dict[str, Layer] = {}

TOKENS = (1, 384, 768)
FEATURES = (1, 64, 112, 112)
PHOTO = (1, 3, 720, 1280)
SOUND = (1, 128, 8000)
LOGITS = (4, 50257)


def add(name: str, nodes: str, inputs: Tensors, **weights: Array | tuple[int, ...]) -> None:
    LAYERS[name] = (nodes, inputs, weights)


def ints(*values: int) -> Array:
    return np.array(values, np.int64)


def floats(*values: float) -> Array:
    return np.array(values, np.float32)


def between(low: float, high: float, shape: tuple[int, ...], dtype: type = np.float32) -> Array:
    return random.uniform(low, high, shape).astype(dtype)


def below(high: int, *shape: int, dtype: type = np.int64) -> Array:
    return random.integers(0, high, shape).astype(dtype)


def boxes(count: int, field: float, side: float) -> Array:
    corners = between(0, field, (count, 2))
    return np.hstack([corners, corners + between(side / 10, side, (count, 2))])


def add_elementwise() -> None:
    unary = """Abs Acos Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid
        HardSwish IsInf IsNaN LeakyRelu Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin
        Sinh Softplus Softsign Tan Tanh ThresholdedRelu"""
    for op in unary.split():
        add(op, f"y = {op}(x)", {"x": TOKENS})
    for op in ("Acosh", "Log", "Sqrt"):
        add(op, f"y = {op}(x)", {"x": between(1, 100, TOKENS)})
    for op in ("Exp", "Log", "Sigmoid", "Sin", "Softmax", "Tanh"):
        add(f"{op} f64", f"y = {op}(x)", {"x": between(0.1, 9, TOKENS, np.float64)})
    for op in ("Add", "Div", "Equal", "Greater", "Max", "Mean", "Mul", "PRelu", "Sub"):
        add(op, f"y = {op}(x, z)", {"x": TOKENS, "z": TOKENS})
    for op in ("BitwiseAnd", "Div", "Mod", "Mul"):
        add(f"{op} i64", f"y = {op}(x, z)", {"x": below(9999, *TOKENS), "z": below(99, 768) + 1})
    add("Mod", "y = Mod<fmod=1>(x, z)", {"x": between(0, 99, TOKENS)}, z=floats(6.28))
    add("Pow", "y = Pow(x, z)", {"x": between(0, 9, TOKENS)}, z=floats(0.45))
    add("Pow cube", "y = Pow(x, z)", {"x": TOKENS}, z=floats(3))
    add("Where", "y = Where(c, x, z)", {"c": below(2, *TOKENS, dtype=bool), "x": TOKENS}, z=(1,))
    add("Clip", "y = Clip(x, a, b)", {"x": FEATURES}, a=floats(0)[0], b=floats(0.5)[0])
    add("Cast f16", "y = Cast<to=10>(x)", {"x": TOKENS})
    add("Cast u8", "y = Cast<to=1>(x)", {"x": below(256, *PHOTO, dtype=np.uint8)})
    add("Mul by pixel", "y = Mul(x, z)", {"x": (1, 720, 1280, 3)}, z=(3,))
    add("QuantizeLinear", "y = QuantizeLinear(x, s)", {"x": FEATURES}, s=floats(0.0078125)[0])
    add("DynamicQuantizeLinear", "y, s, z = DynamicQuantizeLinear(x)", {"x": TOKENS})


def add_movement() -> None:
    for name, order, shape in (
        ("matrix", [1, 0], (3000, 1280)),
        ("to channels last", [0, 2, 3, 1], FEATURES),
        ("to channels first", [0, 3, 1, 2], (1, 112, 112, 64)),
        ("photo to pixels", [0, 2, 3, 1], PHOTO),
        ("pixels to photo", [0, 3, 1, 2], (1, 720, 1280, 3)),
        ("heads", [0, 2, 1, 3], (1, 384, 12, 64)),
    ):
        add(f"Transpose {name}", f"y = Transpose<perm={order}>(x)", {"x": shape})
    for mode in ("constant", "reflect", "edge", "wrap"):
        nodes = f'y = Pad<mode="{mode}">(x, p)'
        add(f"Pad {mode}", nodes, {"x": FEATURES}, p=ints(0, 0, 3, 3, 0, 0, 3, 3))
    add("Concat", "y = Concat<axis=1>(x, z)", {"x": FEATURES, "z": FEATURES})
    add("Concat pairs", "y = Concat<axis=1>(x, z)", {"x": (200000, 1), "z": (200000, 1)})
    add("Split", "a, y = Split<axis=2, num_outputs=2>(x)", {"x": TOKENS})
    steps: Tensors = {"b": ints(0, 0), "e": ints(720, 1280), "a": ints(2, 3), "s": ints(2, 2)}
    add("Slice by 2", "y = Slice(x, b, e, a, s)", {"x": PHOTO}, **steps)
    add("Tile", "y = Tile(x, r)", {"x": (1, 384, 64)}, r=ints(4, 1, 2))
    add("Expand", "y = Expand(x, s)", {"x": (1, 2, 1, 512, 64)}, s=ints(1, 2, 4, 512, 64))
    add("DepthToSpace", 'y = DepthToSpace<blocksize=2, mode="CRD">(x)', {"x": FEATURES})
    add("SpaceToDepth", "y = SpaceToDepth<blocksize=2>(x)", {"x": FEATURES})
    add("Trilu", "y = Trilu(x)", {"x": (1024, 1024)})
    add("OneHot", "y = OneHot(x, d, v)", {"x": below(1000, 512)}, d=ints(1000), v=floats(0, 1))
    add("Gather rows", "y = Gather(w, x)", {"x": below(30000, 384)}, w=(30000, 768))
    add("Gather columns", "y = Gather<axis=2>(x, j)", {"x": TOKENS, "j": below(768, 256)})
    add("GatherND", "y = GatherND(x, j)", {"x": (64, 64, 256), "j": below(64, 2000, 2)})
    at = below(768, *TOKENS)
    add("GatherElements", "y = GatherElements<axis=2>(x, j)", {"x": TOKENS, "j": at})
    nodes = 'y = ScatterElements<axis=2, reduction="max">(x, j, u)'
    add("ScatterElements", nodes, {"x": TOKENS, "j": at, "u": TOKENS})
    rows: Tensors = {"x": (2708, 128), "j": below(2708, 10556, 1), "u": (10556, 128)}
    add("ScatterND rows", 'y = ScatterND<reduction="add">(x, j, u)', rows)
    nodes = "y = ReverseSequence(x, n)"
    add("ReverseSequence", nodes, {"x": (200, 16, 256), "n": below(200, 16) + 1})


def add_reductions() -> None:
    for op in ("ReduceL2", "ReduceLogSumExp", "ReduceMax", "ReduceMean", "ReduceSum"):
        add(f"{op} rows", f"y = {op}(x, a)", {"x": TOKENS}, a=ints(2))
        add(f"{op} channels", f"y = {op}(x, a)", {"x": FEATURES}, a=ints(1))
    add("ReduceSum triples", "y = ReduceSum(x, a)", {"x": (300000, 3)}, a=ints(1))
    for op in ("ArgMax", "Hardmax", "LogSoftmax", "LpNormalization", "Softmax"):
        add(f"{op} rows", f"y = {op}<axis=1>(x)", {"x": LOGITS})
        add(f"{op} channels", f"y = {op}<axis=1>(x)", {"x": (1, 19, 256, 256)})
    add("Softmax pairs", "y = Softmax(x)", {"x": (100000, 2)})
    for axis in (1, 2):
        add(f"CumSum axis {axis}", "y = CumSum(x, a)", {"x": TOKENS}, a=np.array(axis))
    add("LayerNormalization", "y = LayerNormalization(x, s, b)", {"x": TOKENS}, s=(768,), b=(768,))
    for name, shape in (("1-D", SOUND), ("2-D", FEATURES)):
        scales: Tensors = {"s": shape[1:2], "b": shape[1:2]}
        nodes = "y = InstanceNormalization(x, s, b)"
        add(f"InstanceNormalization {name}", nodes, {"x": shape}, **scales)
    nodes = "y = GroupNormalization<num_groups=8>(x, s, b)"
    add("GroupNormalization", nodes, {"x": FEATURES}, s=(64,), b=(64,))
    add("LRN", "y = LRN<size=5>(x)", {"x": (1, 96, 55, 55)})


def add_selections() -> None:
    for name, shape, k in (
        ("logits", LOGITS, 50),
        ("anchors", (1, 182400), 1000),
        ("experts", (4096, 8), 2),
        ("all", (1, 50257), 50257),
    ):
        add(f"TopK {name}", "y, j = TopK(x, k)", {"x": shape}, k=ints(k))
    for name, classes, count, most, least in (
        ("classes", 90, 3234, 200, 0.3),
        ("proposals", 1, 4000, 2**62, -1),
    ):
        scores = between(0, 1, (1, classes, count)) ** min(classes, 30)
        inputs: Tensors = {"b": boxes(count, 320, 100)[None], "s": scores}
        nodes = "y = NonMaxSuppression(b, s, m, t, u)"
        add(
            f"NonMaxSuppression {name}", nodes, inputs, m=ints(most), t=floats(0.6), u=floats(least)
        )
    mask = below(10, 800, 800) == 0
    add("NonZero", "y = NonZero(x)", {"x": mask})
    add("Compress", "y = Compress(x, c)", {"x": (800, 800), "c": mask.ravel()})
    add("Unique", "y = Unique(x)", {"x": below(30000, 100000)})


def add_windows() -> None:
    for name, shape, weights, attributes in (
        ("3x3", (1, 64, 56, 56), (64, 64, 3, 3), "pads=[1,1,1,1]"),
        ("1x1", (1, 256, 56, 56), (64, 256, 1, 1), "group=1"),
        ("5x5", (1, 48, 35, 35), (64, 48, 5, 5), "pads=[2,2,2,2]"),
        ("stem", (1, 3, 224, 224), (64, 3, 7, 7), "pads=[3,3,3,3], strides=[2,2]"),
        ("depthwise", (1, 144, 56, 56), (144, 1, 3, 3), "pads=[1,1,1,1], group=144"),
        ("groups of 4", (1, 128, 56, 56), (128, 4, 3, 3), "pads=[1,1,1,1], group=32"),
        ("groups of 8", (1, 256, 28, 28), (256, 8, 3, 3), "pads=[1,1,1,1], group=32"),
        ("to 3", (1, 32, 256, 256), (3, 32, 3, 3), "pads=[1,1,1,1]"),
        ("to 8", (1, 8, 256, 256), (8, 8, 3, 3), "pads=[1,1,1,1]"),
        ("1x1 to 2", (1, 64, 256, 256), (2, 64, 1, 1), "group=1"),
        ("blur", PHOTO, (3, 1, 5, 5), "pads=[2,2,2,2], group=3"),
        ("1-D", SOUND, (128, 128, 7), "pads=[9,9], dilations=[3]"),
        ("1-D to 1", (1, 32, 64000), (1, 32, 7), "pads=[3,3]"),
        ("1-D depthwise", (1, 256, 1000), (256, 1, 31), "pads=[15,15], group=256"),
        ("3-D", (1, 32, 16, 28, 28), (32, 32, 3, 3, 3), "pads=[1,1,1,1,1,1]"),
    ):
        add(f"Conv {name}", f"y = Conv<{attributes}>(x, w)", {"x": shape}, w=weights)
    for name, shape, weights, attributes in (
        ("2-D", (1, 128, 56, 56), (128, 64, 2, 2), "strides=[2,2]"),
        ("to 1", (1, 24, 320, 320), (24, 1, 2, 2), "strides=[2,2]"),
        ("1-D", (1, 256, 256), (256, 128, 16), "strides=[8], pads=[4,4]"),
        ("depthwise", (1, 64, 64, 64), (64, 1, 4, 4), "strides=[2,2], pads=[1,1,1,1], group=64"),
        ("1-D depthwise", (1, 512, 300), (512, 1, 3), "strides=[2], pads=[1,0], group=512"),
    ):
        nodes = f"y = ConvTranspose<{attributes}>(x, w)"
        add(f"ConvTranspose {name}", nodes, {"x": shape}, w=weights)
    for op in ("AveragePool", "LpPool", "MaxPool"):
        nodes = f"y = {op}<kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1]>(x)"
        add(op, nodes, {"x": FEATURES})
    for op in ("AveragePool", "MaxPool"):
        nodes = f"y = {op}<kernel_shape=[31,31], pads=[15,15,15,15]>(x)"
        add(f"{op} wide", nodes, {"x": (1, 1, 352, 352)})
        add(f"Global{op}", f"y = Global{op}(x)", {"x": (1, 2048, 7, 7)})


def add_sampling() -> None:
    for mode in ("nearest", "linear", "cubic"):
        nodes = f'y = Resize<mode="{mode}">(x, , , s)'
        add(f"Resize {mode}", nodes, {"x": (1, 64, 64, 64)}, s=ints(1, 64, 128, 128))
        add(f"Resize {mode} mask", nodes, {"x": (1, 21, 65, 65)}, s=ints(1, 21, 513, 513))
        add(f"Resize {mode} photo", nodes, {"x": PHOTO}, s=ints(1, 3, 360, 480))
    nodes = 'y = Resize<mode="linear", antialias=1>(x, , , s)'
    add("Resize antialias", nodes, {"x": PHOTO}, s=ints(1, 3, 224, 224))
    nodes = 'y = Resize<mode="linear">(x, , , s)'
    add("Resize pixels", nodes, {"x": (1, 720, 1280, 3)}, s=ints(1, 360, 480, 3))
    add("GridSample", "y = GridSample(x, g)", {"x": (8, 32, 64, 64), "g": (8, 300, 4, 2)})
    add("GridSample photo", "y = GridSample(x, g)", {"x": (1, 3, 256, 256), "g": (1, 256, 256, 2)})
    regions: Tensors = {"x": (1, 256, 50, 68), "r": boxes(200, 36, 28), "b": below(1, 200)}
    for ratio in (0, 2):
        nodes = f"y = RoiAlign<output_height=7, output_width=7, sampling_ratio={ratio}>(x, r, b)"
        add(f"RoiAlign ratio {ratio}", nodes, regions)


def add_sequences() -> None:
    for length in (400, 512, 2048):
        nodes = "y = STFT(x, s, w)"
        add(f"STFT {length}", nodes, {"x": (1, 48000, 1)}, s=np.array(160), w=(length,))
    for signals, length, parts in ((64, 256, 2), (1, 16384, 1), (8, 4099, 1)):
        add(f"DFT {length}", "y = DFT(x)", {"x": (signals, length, parts)})
    for op, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        w, r = (between(-0.1, 0.1, (1, gates * 128, size)) for size in (80, 128))
        add(op, f"y = {op}<hidden_size=128>(x, w, r)", {"x": (300, 1, 80)}, w=w, r=r)
    nodes = """y, v = Loop(n, , x, w) <body = trip (int64 i, bool c, float[] h, float[] u)
        => (bool d, float[] next, float[] same) {
        d = Identity(c) m = MatMul(h, u) next = Tanh(m) same = Identity(u) }>"""
    add(
        "Loop with weights",
        nodes,
        {"x": (1, 256)},
        n=np.array(200),
        w=between(-0.1, 0.1, (256, 256)),
    )
    add("MatMul", "y = MatMul(x, w)", {"x": TOKENS}, w=(768, 768))
    add("MatMul one row", "y = MatMul(x, w)", {"x": (1, 768)}, w=(768, 3072))
    add("MatMul one column", "y = MatMul(x, z)", {"x": (20000, 384), "z": (384, 1)})
    add("MatMul 3x3", "y = MatMul(x, z)", {"x": (50000, 3, 3), "z": (50000, 3, 3)})
    add("Einsum", 'y = Einsum<equation="qc,chw->qhw">(x, z)', {"x": (100, 256), "z": (256, 64, 64)})
    add("Det", "y = Det(x)", {"x": (10000, 3, 3)})
    heads: Tensors = dict.fromkeys("qkv", (1, 12, 512, 64))
    add("Attention", "y = Attention(q, k, v)", heads)
    add("Attention causal", "y = Attention<is_causal=1>(q, k, v)", heads)


add_elementwise()
add_movement()
add_reductions()
add_selections()
add_windows()
add_sampling()
add_sequences()
