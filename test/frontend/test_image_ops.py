"""Windows, resizing and sampling, against ONNX Runtime and in their corner cases."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from random_nodes import Draw, Node, compare
from small_models import assert_same, floats, ints, model


def spatial(rank):
    return (0, *range(2, rank + 2))


def conv_transpose(d):
    rank, groups, inputs, outputs = d.int(1, 3), d.int(1, 2), d.pick(1, 9), d.pick(1, 5)
    kernel, strides = d.ints(1, 4, rank), d.ints(1, 3, rank)
    attributes = {"group": groups, "strides": strides, "dilations": d.maybe(d.ints(1, 3, rank))}
    if d.flag() and all(k >= s for k, s in zip(kernel, strides, strict=True)):
        attributes["auto_pad"] = d.pick("SAME_UPPER", "SAME_LOWER", "VALID")
    else:
        attributes["pads"] = d.ints(0, 1, 2 * rank)
        attributes["output_padding"] = [d.int(0, stride - 1) for stride in strides]
    x = d.normal(d.int(1, 2), groups * inputs, *d.ints(3, 5, rank))
    weights, bias = d.normal(groups * inputs, outputs, *kernel), d.normal(groups * outputs)
    return Node("ConvTranspose", [x, weights, d.maybe(bias)], attributes, free=spatial(rank))


def window(d, rank):
    return {
        "strides": d.ints(1, 3, rank),
        "dilations": d.ints(1, 2, rank),
        "pads": d.ints(0, 1, 2 * rank),
    }


def count_windows(sizes, kernel, strides, dilations, pads):
    room = np.add(sizes, np.reshape(pads, (2, -1)).sum(0)) - np.subtract(kernel, 1) * dilations
    return (room - 1) // strides + 1


def pool(d, op, outputs, **attributes):
    rank = d.int(1, 3)
    # Few distinct values, so that maxima tie.
    x = np.round(d.normal(2, 3, *d.ints(5, 8, rank)))
    attributes |= window(d, rank) | {"kernel_shape": d.ints(2, 3, rank), "ceil_mode": d.flag()}
    return Node(op, [x], attributes, outputs, spatial(rank))


def max_pool(d):
    return pool(d, "MaxPool", "y indices", storage_order=d.flag())


def lp_pool(d):
    return pool(d, "LpPool", "y", p=d.int(1, 3))


def max_unpool(d):
    x = d.normal(2, 3, 2, 3)
    indices = d.rng.permutation(4 * x.size)[: x.size].reshape(x.shape)
    return Node("MaxUnpool", [x, indices], {"kernel_shape": [2, 2], "strides": [2, 2]})


def col2im(d, rank=2):
    image, block, attributes = d.ints(5, 7, rank), d.ints(1, 3, rank), window(d, rank)
    x = d.normal(2, 3 * np.prod(block), count_windows(image, block, **attributes).prod())
    return Node("Col2Im", [x, ints(image), ints(block)], attributes)


def resize(d):
    mode = d.pick("nearest", "linear", "cubic")
    transform = d.pick(
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "asymmetric",
        "align_corners",
        "tf_crop_and_resize",
    )
    antialias = mode != "nearest" and transform == "half_pixel" and d.flag()
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": transform,
        "nearest_mode": d.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        "antialias": int(antialias),
        "exclude_outside": int(mode == "cubic" and d.flag()),
        "cubic_coeff_a": d.pick(-0.5, -0.75),
        "extrapolation_value": 7.0,
    }
    x = d.normal(d.int(1, 2), d.pick(2, 8), *d.ints(4, 9, 2))
    roi = scales = sizes = None
    if transform == "tf_crop_and_resize":
        roi = floats([0, 0, *d.uniform(-0.2, 0.4, 2), 1, 1, *d.uniform(0.6, 1.2, 2)])
    if roi is None and transform != "align_corners" and d.flag():
        scales = floats([1, 1, d.pick(0.5, 0.7, 2), d.pick(0.61, 1.5, 2, 4)])
    else:
        sizes = ints([*x.shape[:2], d.pick(2, 3, 16), d.pick(2, 16, 2 * x.shape[3])])
    return Node("Resize", [x, roi, scales, sizes], attributes, free=spatial(2))


def upsample(d):
    op, opset, least = d.pick(("Upsample", 9, 1), ("Resize", 10, 0.6))
    scales = floats([1, 1, d.pick(least, 2), d.pick(1.5, 3)])
    attributes = {"mode": d.pick("nearest", "linear")}
    return Node(op, [d.normal(1, 2, 4, 5), scales], attributes, free=spatial(2), opset=opset)


def center_crop_pad(d):
    inputs = [d.normal(*d.ints(1, 6, 3)), d.integers(1, 8, 2)]
    return Node("CenterCropPad", inputs, {"axes": d.pick([0, 1], [-1, 0])}, free=(0, 1, 2))


def grid_sample(d):
    mode = d.pick("linear", "nearest", "cubic")
    rank = 2 if mode == "cubic" else d.int(2, 3)
    x = d.normal(2, d.pick(3, 17), *d.ints(2, 5, rank))
    attributes = {
        "mode": mode,
        "padding_mode": d.pick("zeros", "border", "reflection"),
        "align_corners": d.flag(),
    }
    grid = d.uniform(-2, 2, 2, *d.ints(1, 4, rank), rank)
    return Node("GridSample", [x, grid], attributes, free=spatial(rank))


def affine_grid(d):
    rank = d.int(2, 3)
    inputs = [d.normal(2, rank, rank + 1), ints([2, 3, *d.ints(2, 5, rank)])]
    return Node("AffineGrid", inputs, {"align_corners": d.flag()})


def boxes(d, count):
    starts = d.uniform(-3, 10, count, 2)
    return np.hstack([starts, starts + d.uniform(0.1, 12, count, 2)])


def roi_align(d):
    count = d.pick(0, 1, 5, 5)
    attributes = {
        "mode": d.pick("avg", "max"),
        "coordinate_transformation_mode": d.pick("half_pixel", "output_half_pixel"),
        "output_height": d.int(1, 3),
        "output_width": d.int(1, 3),
        "sampling_ratio": d.pick(0, 0, 1, 2),
        "spatial_scale": d.pick(0.5, 1.0),
    }
    inputs = [d.normal(2, 3, 9, 11), boxes(d, count), d.integers(0, 1, count)]
    return Node("RoiAlign", inputs, attributes, free=spatial(2), opset=16)


def max_roi_pool(d):
    regions = np.hstack([floats(d.integers(0, 1, 4, 1)), boxes(d, 4)])
    attributes = {"pooled_shape": d.ints(1, 4, 2), "spatial_scale": d.pick(0.5, 1.0)}
    return Node("MaxRoiPool", [d.normal(2, 3, 9, 11), regions], attributes, opset=16)


def deform_conv(d):
    groups, offset_groups, kernel = d.int(1, 2), d.int(1, 2), d.ints(1, 3, 2)
    attributes, x = window(d, 2), d.normal(2, 4, 6, 7)
    taps, windows = offset_groups * np.prod(kernel), count_windows([6, 7], kernel, **attributes)
    inputs = [x, d.normal(6, 4 // groups, *kernel), d.normal(2, 2 * taps, *windows)]
    inputs += [d.maybe(d.normal(6)), d.maybe(d.normal(2, taps, *windows))]
    return Node("DeformConv", inputs, attributes | {"group": groups, "offset_group": offset_groups})


# How many nodes to draw from each.
NODES = {
    conv_transpose: 10,
    max_pool: 4,
    lp_pool: 4,
    max_unpool: 2,
    col2im: 2,
    resize: 16,
    upsample: 4,
    center_crop_pad: 2,
    grid_sample: 6,
    affine_grid: 2,
    roi_align: 6,
    max_roi_pool: 2,
    deform_conv: 2,
}


@pytest.mark.parametrize(("draw", "seed"), [(f, i) for f, n in NODES.items() for i in range(n)])
def test_against_onnxruntime(rlx, draw, seed):
    compare(rlx, draw(Draw(seed)), dynamic=seed % 2)


@pytest.mark.parametrize("seed", range(2))
def test_col2im_on_three_axes(rlx, seed):
    # ONNX Runtime 1.32 departs from the spec's own evaluator here.
    volume, feed = col2im(Draw(seed), rank=3).build(dynamic=seed)
    assert_same(*rlx.run(volume, **feed), *ReferenceEvaluator(volume).run(None, feed))


@pytest.mark.parametrize(
    ("body", "x", "expected"),
    [
        (
            "y = ConvTranspose<strides=[2]>(x, ones)",
            [1, np.inf, 2],
            [1, 1, np.inf, np.inf, np.inf, 2, 2],
        ),
        (
            'y = Resize<mode="linear", coordinate_transformation_mode="asymmetric">(x, , twice)',
            [1, np.nan, 2],
            [1, np.nan, np.nan, np.nan, 2, 2],
        ),
        ('y = Resize<mode="cubic">(x, , twice)', [], []),
        ("y = LpPool<kernel_shape=[2], strides=[2]>(x)", [3, -4, -np.inf, 1], [5, np.inf]),
        (
            "m, i = MaxPool<kernel_shape=[2], strides=[2], pads=[1, 0]>(x) y = Cast<to=1>(i)",
            [-np.inf, 1, np.nan, 2, 2],
            [0, 2, 3],
        ),
    ],
)
def test_empty_and_non_finite_rows(rlx, body, x, expected):
    constants = {"ones": np.ones((1, 1, 3), np.float32), "twice": floats([1, 1, 2])}
    [y] = rlx.run(model("float[1, 1, n] x", body, **constants), x=floats([[x]]))
    assert_same(y, floats([[expected]]))


def test_a_point_at_infinity_is_outside(rlx):
    body = 'y = GridSample(x, grid) z = GridSample<padding_mode="border">(x, grid)'
    sampler = model("float[1, 1, 2] x, float[1, 2, 1] grid", body, "y z", opset=20)
    y, z = rlx.run(sampler, x=floats([[[3, 5]]]), grid=floats([[[-np.inf], [np.inf]]]))
    assert_same(y, floats([[[0, 0]]]))
    assert_same(z, floats([[[3, 5]]]))


def test_a_transposed_conv_is_one_conv_over_its_input(rlx):
    weights = np.arange(3 * 5 * 4 * 4, dtype=np.float32).reshape(3, 5, 4, 4)
    body = "y = ConvTranspose<strides=[2, 2], pads=[1, 1, 1, 1]>(x, w)"
    text = rlx.convert(model("float[1, 3, 8, 8] x", body, w=weights))
    [conv] = [line for line in text.splitlines() if "rlx.conv" in line]
    assert "(tensor<1x3x8x8xf32>, tensor<20x3x2x2xf32>)" in conv
