"""Quantized models in the saved forms: those of rlx 0.1, which spell quantization with
elementwise ops, and those with the ops themselves."""

import re
from pathlib import Path

import numpy as np
import pytest

from rlx import Graph, InferenceSession

FROZEN = Path(__file__).parent / "Inputs/version1"
IMAGE = np.linspace(-2, 2, 108, dtype=np.float32).reshape(1, 3, 6, 6)


def frozen_hash(name):
    return (FROZEN / f"{name}.hash").read_text().strip()


def products(rlx, model, level):
    profile = rlx.call("profile", model, *rlx.save({"x": IMAGE}), "--runs=1", level).stdout
    return sorted(re.findall(r" (u8\*i8|u8|f32) .*(?:matmul|depthwise_conv)", profile))


@pytest.mark.parametrize("name", ["qdq_O0", "qdq_O2"])
def test_a_spelled_out_model_keeps_its_hash_and_its_results(rlx, name):
    assert Graph.load(FROZEN / f"{name}.rlx").hash() == frozen_hash(name)
    [found] = rlx.run(FROZEN / f"{name}.rlx", x=IMAGE)
    np.testing.assert_array_equal(found, np.load(FROZEN / "qdq_output.npy"))


@pytest.mark.parametrize(
    ("name", "level"), [("qdq_O0", "-O2"), ("qdq_O2", "-O0"), ("qdq_O2", "-O2")]
)
def test_a_spelled_out_model_keeps_its_integer_kernels(rlx, name, level):
    assert products(rlx, FROZEN / f"{name}.rlx", level) == ["u8", "u8*i8", "u8*i8"]


@pytest.mark.parametrize("form", ["mlir", "rlx", "json"])
def test_an_optimized_model_is_portable_and_gets_integer_kernels_at_level_0(rlx, form):
    saved = rlx.folder / f"optimized.{form}"
    rlx.convert(FROZEN / "qdq_O0.rlx", "-O2", "-o", saved)
    ops = set(re.findall(r"= rlx\.(\w+)", rlx.convert(saved)))
    assert ops == {"constant", "full", "quantize", "dequantize", "conv", "add"}
    assert products(rlx, saved, "-O0") == ["u8", "u8*i8", "u8*i8"]


@pytest.mark.parametrize("form", ["mlir", "rlx", "json"])
def test_version_1_runs_quantize_and_dequantize(form):
    path = FROZEN / f"quantize.{form}"
    assert Graph.load(path).hash() == frozen_hash("quantize")
    [found] = InferenceSession(path).run(None, {"x": np.float32([-9, 0.25, 0.75, 200])})
    np.testing.assert_array_equal(found, [-1.5, 0, 1, 126])
