"""What the tests of this folder share. They run on the first Vulkan device."""

import numpy as np
import onnx
from onnx import numpy_helper, parser

import rlx

VULKAN = ["VulkanExecutionProvider"]


def model(inputs, body, outputs="y", **weights):
    header = '<ir_version: 10, opset_import: ["": 23, "com.microsoft": 1]>'
    proto = parser.parse_model(f"{header} m ({inputs}) => (float unused) {{ {body} }}")
    del proto.graph.output[:]
    proto.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, outputs.split()))
    proto.graph.initializer.extend(numpy_helper.from_array(w, k) for k, w in weights.items())
    return proto


def random(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def on_gpu(proto, precision="f32", **fields):
    options = rlx.SessionOptions(**fields)
    options.add_session_config_entry("rlx.precision", precision)
    return rlx.InferenceSession(proto.SerializeToString(), options, VULKAN)


def assert_as_on_cpu(proto, *feeds, precision="f32", tolerance=2e-5):
    """One compile serves all the feeds. Gives that session."""
    ours, theirs = on_gpu(proto, precision), rlx.InferenceSession(proto.SerializeToString())
    for feed in feeds:
        for found, wanted in zip(ours.run(None, feed), theirs.run(None, feed), strict=True):
            bound = tolerance * np.abs(wanted).max(initial=0)
            np.testing.assert_allclose(found, wanted, rtol=0, atol=bound, strict=True)
    return ours


def network():
    """Each kind of layer of a CNN, for any batch and size."""
    return model(
        "float[n, 3, h, w] x",
        """a = Conv<pads=[1, 1, 1, 1]>(x, first) b = Relu(a)
           c = Conv<group=24, pads=[1, 1, 1, 1], strides=[2, 2]>(b, depthwise)
           d = MaxPool<kernel_shape=[2, 2], ceil_mode=1>(c) e = Conv(d, last)
           f = GlobalAveragePool(e) g = Flatten(f) y = Softmax(g)""",
        first=random(24, 3, 3, 3) / 5,
        depthwise=random(24, 1, 3, 3) / 3,
        last=random(70, 24, 1, 1) / 5,
    )
