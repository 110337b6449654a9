"""Ops that the importer composes from several, on symbolic sizes, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from small_models import assert_same, floats, ints, model

CONSTANTS = {
    "a": floats([0.5, 1, 2, 3]),
    "b": floats([1, -2, 0, 0.25]),
    "half": floats(0.5),
    "one": ints(1),
    "ends": ints([0, -1]),
    "pads": ints([2, -1, 1, 1]),
    "pairs": ints([[0, -1], [-1, 2]]),
    "twice": ints([2, 1, 1, 2]),
    "w": np.linspace(-1, 1, 72, dtype=np.float32).reshape(6, 2, 3, 2),
}


@pytest.mark.parametrize(
    "body",
    [
        "y = BatchNormalization(x, a, b, b, a)",
        "y = InstanceNormalization(x, a, b)",
        "y = GroupNormalization<num_groups=2>(x, a, b)",
        "t = Transpose<perm=[0,2,3,1]>(x) y = LayerNormalization(t, a, b)",
        "y = LRN<size=3, alpha=0.5>(x)",
        "y = Conv<group=2, dilations=[1,2], pads=[1,0,2,1], strides=[2,1]>(x, w)",
        'y = Conv<group=2, auto_pad="SAME_LOWER", strides=[2,3]>(x, w)',
        'y = MaxPool<kernel_shape=[3,2], auto_pad="SAME_UPPER", strides=[2,2]>(x)',
        "y = AveragePool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1>(x)",
        "y = ReduceLogSumExp<keepdims=0>(x, ends)",
        "y = ArgMin<axis=2, select_last_index=1>(x)",
        "y = LogSoftmax(x)",
        "y = GatherND(x, pairs)",
        "y = Gather<axis=-1>(x, one)",
        "y = Trilu<upper=0>(x, one)",
        "y = Tile(x, twice)",
        "top = ReduceMax<keepdims=0>(x) y = Pad(x, pads, top, ends)",
        'y = DepthToSpace<blocksize=2, mode="CRD">(x)',
        "t, y = Split<axis=2, num_outputs=2>(x)",
        "t = Flatten<axis=3>(x) y = Gemm<transA=1, alpha=0.5, beta=2.0>(t, t, half)",
        'y = Gelu<approximate="tanh">(x)',
        "y = Clip(x, , half)",
    ],
)
def test_matches_onnx_runtime(engine, body):
    graph = model("float[n,4,h,width] x", body, opset=21, **CONSTANTS)
    x = np.random.default_rng(0).standard_normal((2, 4, 5, 6), np.float32)
    [expected] = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"x": x})
    assert_same(engine.run(graph, x=x)[0], expected)
