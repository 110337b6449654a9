"""The cases of Burn's activations and module operations."""

import itertools
import math

import numpy as np
from burn_cases import RNG, UNIT, X, Y, case, normal, twin
from numpy.lib.stride_tricks import sliding_window_view
from small_models import floats, ints

WIDE = X * floats([1, 1, 10, 100])
LOG_SOFTMAX = WIDE - np.logaddexp.reduce(WIDE, 1, keepdims=True)
case("Activation.Relu", X.clip(0), input=X)
case("Activation.LeakyRelu", np.where(X < 0, X * 1.5, X), lhs=X, rhs={"Float": 1.5})
case("Activation.PRelu", np.where(X < 0, X * Y, X), lhs=X, rhs=Y)
case("Activation.Gelu", floats(X * (1 + np.vectorize(math.erf)(X / 2**0.5)) / 2), input=X)
case("Activation.Sigmoid", 1 / (1 + np.exp(-X)), input=X)
LINE = {"alpha": {"Float": 0.75}, "beta": {"Float": 0.25}}
case("Activation.HardSigmoid", (X * 0.75 + 0.25).clip(0, 1), tensor=X, **LINE)
case("Activation.LogSigmoid", -np.logaddexp(0, -WIDE), input=WIDE)
case("Activation.Softmax", np.exp(LOG_SOFTMAX), input=WIDE, axis=1)
case("Activation.LogSoftmax", LOG_SOFTMAX, input=WIDE, axis=1)
case("Activation.Softmin", np.exp(LOG_SOFTMAX), input=-WIDE, axis=1)

EPSILON, (GAMMA, BETA, MEAN) = {"epsilon": {"Float": 0.25}}, normal(3, 4)
SCALED = (X - X.mean(2, keepdims=True)) / np.sqrt(X.var(2, keepdims=True) + 0.25) * GAMMA
case("Module.LayerNorm", SCALED + BETA, input=X, gamma=GAMMA, beta=BETA, **EPSILON)
case("Module.LayerNorm", SCALED, input=X, gamma=GAMMA, beta=None, **EPSILON)
y = (X - MEAN) / np.sqrt(Y[0, 0] ** 2 + 0.25) * GAMMA + BETA
STATISTICS = {"mean": MEAN, "variance": Y[0, 0] ** 2}
case("Module.BatchNorm", y.mT, x=X.mT, gamma=GAMMA, beta=BETA, **STATISTICS, **EPSILON)

PICKS = ints(RNG.integers(0, 3, (3, 4)))
case("Module.Embedding", X[0][PICKS], weights=X[0], indices=PICKS)
case("Module.Linear", X @ X[0].T + UNIT[0], x=X, weight=X[0].T, bias=UNIT[0])
case("Module.Linear", X @ X[0].T, x=X, weight=X[0].T, bias=None)
for rank in (1, 2, 3):
    x, w, b = normal(2, 4, *[7, 6, 8][:rank]), normal(4, 2, *[3] * rank), normal(4)
    options = {"stride": [2] * rank, "padding": [1] * rank, "dilation": [2, 1, 1][:rank]}
    slides = f"strides = {options['stride']}, pads = {options['padding'] * 2}"
    dilated = f"{slides}, dilations = {options['dilation']}"
    y = twin(f"Conv<{dilated}, group = 2>(x, w, b)", x=x, w=w, b=b)
    case(f"Module.Conv{rank}d", y, x=x, weight=w, bias=b, options=options | {"groups": 2})
    node = f"ConvTranspose<{dilated}, group = 2, output_padding = {[1] * rank}>(x, w, b)"
    y, extra = twin(node, x=x, w=w, b=b), {"groups": 2, "padding_out": [1] * rank}
    case(f"Module.ConvTranspose{rank}d", y, x=x, weight=w, bias=b, options=options | extra)
    pool = {k: v[0] if rank == 1 else v for k, v in (options | {"kernel_size": [3] * rank}).items()}
    pool |= {"x": x, "ceil_mode": True}
    kernel = f"kernel_shape = {[3] * rank}, ceil_mode = 1"
    y, at = twin(f"MaxPool<{dilated}, {kernel}>(x)", "y at", x=x)
    case(f"Module.MaxPool{rank}d", y, **pool)
    case(f"Module.MaxPool{rank}dWithIndices", [y, at % x[0, 0].size], **pool)
    del pool["dilation"]
    y = twin(f"AveragePool<{slides}, {kernel}>(x)", x=x)
    case(f"Module.AvgPool{rank}d", y, count_include_pad=False, **pool)


def adaptive(x, *sizes):
    for axis, n in enumerate(sizes, 2):
        ends = [(i * x.shape[axis] // n, -(-(i + 1) * x.shape[axis] // n)) for i in range(n)]
        x = np.stack([x.take(range(*end), axis).mean(axis) for end in ends], axis)
    return x


IMAGE, GRID = normal(1, 2, 6, 8), normal(1, 3, 5, 2)
case("Module.AdaptiveAvgPool1d", adaptive(X, 3), x=X, output_size=3)
VOLUME = normal(1, 2, 5, 4, 3)
case("Module.AdaptiveAvgPool3d", adaptive(VOLUME, 2, 2, 4), x=VOLUME, output_size=[2, 2, 4])
for sizes in ([1, 1], [3, 2], [4, 11]):
    case("Module.AdaptiveAvgPool2d", adaptive(IMAGE, *sizes), x=IMAGE, output_size=sizes)


def lanczos(size, to, aligned):
    centers = np.linspace(0, size - 1, to) if aligned else (np.arange(to) + 0.5) * size / to - 0.5
    distance = centers[:, None] - np.arange(size)
    weights = np.sinc(distance) * np.sinc(distance / 3) * (abs(distance) < 3)
    return floats(weights / weights.sum(1, keepdims=True))


for aligned in (False, True):
    resized = {"Lanczos3": lanczos(6, 9, aligned) @ IMAGE @ lanczos(8, 5, aligned).T}
    rows, columns = (np.arange(1, 2 * to, 2) * size // (2 * to) for size, to in [(6, 9), (8, 5)])
    resized["NearestExact"] = IMAGE[:, :, rows][..., columns]
    for mode, word in {"Nearest": "nearest", "Bilinear": "linear", "Bicubic": "cubic"}.items():
        way = "asymmetric" if mode == "Nearest" else "align_corners" if aligned else "half_pixel"
        how = f'mode = "{word}", coordinate_transformation_mode = "{way}", nearest_mode = "floor"'
        resized[mode] = twin(f"Resize<{how}>(x, , , s)", x=IMAGE, s=ints([1, 2, 9, 5]))
    for mode, y in resized.items():
        options = {"mode": mode, "align_corners": aligned}
        case("Module.Interpolate", y, x=IMAGE, output_size=[9, 5], options=options)
    for padding in ("Zeros", "Border", "Reflection"):
        how = f'padding_mode = "{padding.lower()}", align_corners = {int(aligned)}'
        y = twin(f"GridSample<{how}>(x, g)", x=IMAGE, g=GRID)
        options = {"mode": "Bilinear", "padding_mode": padding, "align_corners": aligned}
        case("Float.GridSample2d", y, tensor=IMAGE, grid=GRID, options=options)

HEADS = {"query": normal(1, 2, 3, 8), "key": IMAGE, "value": normal(1, 2, 6, 4)}
HIDDEN, BIAS = normal(1, 1, 3, 6) > 0.5, normal(1, 2, 3, 6)
HIDDEN[..., 1, :] = True
for cap in (None, 2.0):
    scores = HEADS["query"] @ IMAGE.mT * 0.5
    scores = np.exp((np.tanh(scores / cap) * cap if cap else scores) + BIAS)
    scores *= ~HIDDEN & np.tri(3, 6, 3, bool)
    y = scores / scores.sum(-1, keepdims=True).clip(1e-30) @ HEADS["value"]
    options = {"scale": {"Float": 0.5}, "softcap": cap and {"Float": cap}, "is_causal": True}
    case("Module.Attention", y, mask=HIDDEN, attn_bias=BIAS, options=options, **HEADS)

x, w, b = normal(2, 4, 7, 6), normal(6, 2, 3, 2), normal(6)
y = twin("Conv<pads = [0, 2, 1, 0], group = 2>(x, w, b)", x=x, w=w, b=b)
options = {"stride": [1, 1], "padding": [[0, 1], [2, 0]], "dilation": [1, 1], "groups": 2}
case("Module.Conv2d", y, x=x, weight=w, bias=b, options=options)

options = {"stride": [2, 1], "padding": [1, 0], "dilation": [1, 2]}
PADDED = np.pad(x, [(0, 0), (0, 0), (1, 1), (0, 0)])
y = sliding_window_view(PADDED, (3, 3), (2, 3))[:, :, ::2, :, :, ::2].transpose(0, 1, 4, 5, 2, 3)
case("Module.Unfold4d", y.reshape(2, 24, 16), x=x, kernel_size=[3, 2], options=options)


def deformed(x, offset, mask):
    """The taps of the conv above as [N, C, 3, 2, 4, 4], each weighing every pixel by a tent."""
    shift = offset.reshape(2, 2, 3, 2, 2, 4, 4).repeat(2, 1)
    i, j, row, column = np.indices((3, 2, 4, 4))
    down = (2 * row - 1 + i + shift[:, :, :, :, 0])[..., None] - np.arange(7)
    across = (column + 2 * j + shift[:, :, :, :, 1])[..., None] - np.arange(6)
    tents = (1 - abs(down)).clip(0), (1 - abs(across)).clip(0)
    taps = np.einsum("nchw,ncijrsh,ncijrsw->ncijrs", x, *tents)
    return taps if mask is None else taps * mask.reshape(2, 2, 3, 2, 4, 4).repeat(2, 1)


options = options | {"weight_groups": 2, "offset_groups": 2}
for mask in (None, normal(2, 12, 4, 4)):
    offset = normal(2, 24, 4, 4)
    taps = deformed(x, offset, mask).reshape(2, 2, 12, 16)
    y = floats((w.reshape(2, 3, 12) @ taps).reshape(2, 6, 4, 4) + b[:, None, None])
    fields = {"x": x, "offset": offset, "weight": w, "mask": mask, "bias": b}
    case("Module.DeformableConv2d", y, **fields, options=options)

# With ceil_mode, the fourth window of five elements starts in the padding.
x = floats([[[3, -1, -4, 1, 5]]])
pool = {"x": x, "kernel_size": 2, "stride": 2, "padding": 1, "ceil_mode": True}
for windows in (4, 3):
    y, at = floats([[[3, -1, 5, -np.inf][:windows]]]), ints([[[0, 1, 4, -1][:windows]]])
    case("Module.MaxPool1d", y, dilation=1, **pool)
    case("Module.MaxPool1dWithIndices", [y, at], dilation=1, **pool)
    for counts, first in {False: 3, True: 1.5}.items():
        y = floats([[[first, -2.5, 3, 0][:windows]]])
        case("Module.AvgPool1d", y, count_include_pad=counts, **pool)
x = normal(1, 2, 4, 5)
y = np.pad(x[..., ::2, ::2], [(0, 0), (0, 0), (0, 1), (0, 0)], constant_values=-np.inf)
pool = {"kernel_size": [1, 1], "stride": [2, 2], "padding": [0, 0], "dilation": [1, 1]}
case("Module.MaxPool2d", y, x=x, ceil_mode=True, **pool)

x = normal(2, 16, 3)
for n in (None, 1, 4, 32):
    y = np.fft.rfft(x, n, 1)
    case("Module.Rfft", [floats(y.real), floats(y.imag)], signal=x, dim=1, n=n)
    re, im = x[:, :9], x[:, 7:]
    y = floats(np.fft.irfft(re + 1j * im, n, 1))
    case("Module.IRfft", y, input_re=re, input_im=im, dim=1, n=n)


def ctc(log_probs, target, blank):
    """Sums over every path, one by one."""
    steps, classes = log_probs.shape
    total = -np.inf
    for path in itertools.product(range(classes), repeat=steps):
        if [label for label, _ in itertools.groupby(path) if label != blank] == target:
            total = np.logaddexp(total, log_probs[range(steps), path].sum())
    return -total


x = np.log(floats(RNG.dirichlet([1] * 3, (4, 5))))
TARGETS, STEPS, LABELS = [[0, 2], [2, 2], [2, 0], [0, 0], [0, 0]], [4, 4, 3, 2, 2], [2, 2, 1, 0, 2]
y = floats([ctc(x[: STEPS[i], i], TARGETS[i][: LABELS[i]], 1) for i in range(5)])
fields = {"targets": ints(TARGETS), "input_lengths": ints(STEPS), "target_lengths": ints(LABELS)}
case("Module.CtcLoss", y, log_probs=x, **fields, blank=1)
