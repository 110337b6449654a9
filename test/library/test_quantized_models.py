"""Whole models, as ONNX Runtime's tools quantize them."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from library_models import cnn, transformer
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType


class Calibration:
    def __init__(self, feed):
        self.feeds = iter([feed])

    def get_next(self):
        return next(self.feeds, None)


def static(source, target, feed, **options):
    quantization.quantize_static(source, target, Calibration(feed), reduce_range=True, **options)


def dynamic(source, target, feed, **options):
    quantization.quantize_dynamic(source, target, reduce_range=True, **options)


@pytest.mark.parametrize(
    ("network", "quantize", "options", "products"),
    [
        (cnn, static, {"per_channel": True}, 3),
        (cnn, static, dict.fromkeys(["activation_type", "weight_type"], QuantType.QUInt8), 3),
        (
            cnn,
            static,
            {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8},
            2,
        ),
        (transformer, dynamic, {}, 3),
        (transformer, dynamic, {"weight_type": QuantType.QUInt8, "per_channel": True}, 3),
    ],
    ids=["qdq", "qdq unsigned", "operators", "dynamic", "dynamic unsigned"],
)
def test_products_are_in_bytes_and_as_accurate_as_onnx_runtime(
    rlx, network, quantize, options, products
):
    model, feed = network()
    source, target = rlx.folder / "source.onnx", rlx.folder / "target.onnx"
    onnx.save(model, source)
    quantize(source, target, feed, **options)
    exact, peer = (onnxruntime.InferenceSession(f).run(None, feed)[0] for f in (source, target))
    error = np.linalg.norm(rlx.run(target, **feed)[0] - exact)
    assert error <= 1.1 * np.linalg.norm(peer - exact) < 0.2 * np.linalg.norm(exact)

    profile = rlx.call("profile", target, *rlx.save(feed), "--runs=1").stdout
    assert len(re.findall(r" u8\*i8 ", profile)) >= products
