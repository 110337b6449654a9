"""Models in f16 and bf16: what is rounded, and what is not."""

import ml_dtypes
import numpy as np
import pytest
from small_models import ints, model


def test_sums_inside_an_op_are_wide(engine):
    body = """total = ReduceSum(x) mean = ReduceMean(x) shares = Softmax(x)
              big = Mul(signs, factor) normal = LayerNormalization(big, x)"""
    x, signs = np.ones(4096, np.float16), np.tile(np.float16([1, -1]), 2048)
    ports = "float16[4096] x, float16[4096] signs"
    graph = model(ports, body, "total mean shares normal", factor=np.float16(1000))
    total, mean, shares, normal = engine.run(graph, x=x, signs=signs)
    assert (total, mean) == (4096, 1)
    np.testing.assert_array_equal(shares, x / 4096)
    np.testing.assert_array_equal(normal, signs)


@pytest.mark.parametrize("engine", ["--evaluate", "-O0", "-O1", "-O2", "-O3"], indirect=True)
def test_only_the_lower_levels_overflow_between_ops(engine):
    graph = model("float16[1] x", "square = Mul(x, x) y = Sqrt(square)")
    [y] = engine.run(graph, x=np.float16([1000]))
    assert y == (1000 if engine.flags[0] in ("-O2", "-O3") else np.inf)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_each_weight_keeps_its_value(rlx, dtype):
    weights = np.arange(1 << 16, dtype=np.uint16).view(dtype)
    [y] = rlx.run(model("int64[1] x", "y = Cast<to=1>(w)", w=weights), x=ints([0]))
    np.testing.assert_array_equal(y, weights.astype(np.float32))
