"""Results that a rewrite, a long sum or another precision would move by more than rounding."""

import numpy as np
import onnxruntime
import pytest
from small_models import floats, ints, model

import rlx

SIDE = 504
SUMS = {
    "last axis": "y = ReduceMean(x, plane)",
    "channels last": "c = Conv(x, same) y = ReduceMean(c, plane)",
    "global pool": "c = Conv(x, same) y = GlobalAveragePool(c)",
    "wide window": f"y = AveragePool<kernel_shape=[{SIDE}, {SIDE}]>(x)",
    "norm": "n = RMSNormalization<axis=2, epsilon=0.0>(x, one) y = Mul(n, x)",
}


def run(graph, runtime=rlx, **feed):
    return runtime.InferenceSession(graph.SerializeToString()).run(None, feed)[0]


@pytest.mark.parametrize("sizes", ["h, w", f"{SIDE}, {SIDE}"])
@pytest.mark.parametrize("name", SUMS)
def test_a_long_sum_does_not_drift(name, sizes):
    same = np.eye(2, dtype=np.float32).reshape(2, 2, 1, 1)
    graph = model(
        f"float[1, 2, {sizes}] x",
        SUMS[name],
        opset=23,
        plane=ints([2, 3]),
        same=same,
        one=floats(1),
    )
    y = run(graph, x=np.full((1, 2, SIDE, SIDE), 0.7, np.float32))
    np.testing.assert_allclose(y, 0.7, rtol=5e-6)


def test_a_long_softmax_sums_to_one():
    x = np.full(10**6, -0.3, np.float32)
    x[0] = 0
    assert run(model("float[n] x", "y = Softmax(x)"), x=x).sum(dtype=float) == pytest.approx(
        1, 5e-6
    )


def test_the_difference_of_two_large_integers():
    body = "p = Cast<to=1>(a) q = Cast<to=1>(b) d = Sub(p, q) y = QuantizeLinear(d, s)"
    graph = model("int32[3] a, int32[3] b", body, s=floats(0.03))
    b = np.full(3, 16_000_000, np.int32)
    assert run(graph, a=b + np.int32([1, 2, 5]), b=b).tolist() == [33, 67, 167]


@pytest.mark.parametrize("zero", [np.uint8(3), np.uint8(4), np.int8(-3), np.int8(0)])
def test_ties_round_before_the_zero_point_is_added(zero):
    body = "r = DequantizeLinear(x, one) y = QuantizeLinear(r, two, z)"
    graph, x = (
        model("uint8[n] x", body, one=floats(1), two=floats(2), z=np.array(zero)),
        np.arange(200),
    )
    assert run(graph, x=x.astype(np.uint8)).tolist() == (np.round(x / 2) + int(zero)).tolist()


@pytest.mark.parametrize("rounding", ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"])
@pytest.mark.parametrize(
    "transform", ["asymmetric", "half_pixel", "half_pixel_symmetric", "align_corners"]
)
def test_nearest_picks_the_pixels_of_onnx_runtime(transform, rounding):
    body = f"""y = Resize<coordinate_transformation_mode="{transform}",
                          nearest_mode="{rounding}">(x, "", s)"""
    graph = model("float[n] x, float[1] s", body, opset=19).SerializeToString()
    ours, theirs = (runtime.InferenceSession(graph) for runtime in (rlx, onnxruntime))
    for scale in (1 / 3, 0.3, 0.6, 0.7, 1.1, 1.2, 2.5):
        for length in range(4, 45):
            feed = {"x": np.arange(length, dtype=np.float32), "s": floats([scale])}
            np.testing.assert_array_equal(ours.run(None, feed), theirs.run(None, feed))


@pytest.mark.parametrize("scale", [0.6, 1.2, 1.7])
def test_corners_align_in_the_rounded_size(scale):
    body = 'y = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, "", s)'
    y = run(model("float[1, n] x", body, s=floats([1, scale])), x=floats([range(7)]))
    np.testing.assert_allclose(y[0], np.linspace(0, 6, int(7 * scale)), rtol=1e-6)
