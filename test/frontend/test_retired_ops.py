"""The experimental ops that the spec has dropped, against ONNX Runtime."""

import pytest
from single_nodes import Case, normal, seeded  # noqa: F401
from small_models import ints


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("Affine", {"alpha": 2.0, "beta": 0.5}),
        ("ParametricSoftplus", {"alpha": 2.0, "beta": 0.5}),
        ("ScaledTanh", {"alpha": 2.0, "beta": 0.5}),
        ("Scale", {"scale": 3.0}),
        ("ImageScaler", {"scale": 0.5, "bias": [1.0, 2.0, 3.0]}),
        ("Crop", {"border": [1, 2, 3, 0]}),
        ("Crop", {"border": [1, 2, 0, 0], "scale": [2, 4]}),
        ("MeanVarianceNormalization", {"across_channels": 1, "normalize_variance": 1}),
        ("MeanVarianceNormalization", {"across_channels": 0, "normalize_variance": 0}),
    ],
)
def test_against_onnxruntime(op, attributes):
    Case(op, [normal(2, 3, 5, 6)], opset=7, **attributes).check()


@pytest.mark.parametrize("fed", [(0,), (0, 1, 2)])
@pytest.mark.parametrize("axes", [None, ints([2, 0])])
def test_dynamic_slice(axes, fed):
    inputs = [normal(4, 5, 6), ints([1, -3]), ints([100, -1]), axes]
    Case("DynamicSlice", inputs, fed=fed, opset=9).check()


@pytest.mark.parametrize(
    ("op", "attributes", "message"),
    [
        ("ImageScaler", {"bias": [1.0, 2.0]}, "for each channel"),
        ("Crop", {"border": [1, 2]}, "4 sizes in 'border'"),
        ("Crop", {"border": [-1, 0, 0, 0]}, "negative"),
        ("Crop", {"border": [4, 0, 3, 0]}, "too small"),
        ("Crop", {"border": [1, 2, 0, 0], "scale": [4, 4]}, "too small"),
    ],
)
def test_misuse_is_named(op, attributes, message):
    Case(op, [normal(2, 3, 5, 6)], opset=7, **attributes).check_refused(message)
