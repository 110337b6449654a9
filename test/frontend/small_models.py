"""Builds small ONNX models."""

import numpy as np
import onnx.parser
from onnx import helper, numpy_helper


def floats(values):
    return np.array(values, np.float32)


def ints(values):
    return np.array(values, np.int64)


def model(inputs, body, outputs="y", opset=18, ir_version=10, **initializers):
    """`inputs` and `body` are in ONNX's text syntax; `outputs` are names, left untyped."""
    graph = onnx.parser.parse_graph(f"test ({inputs}) => (float unused) {{ {body} }}")
    del graph.output[:]
    graph.output.extend(helper.make_empty_tensor_value_info(name) for name in outputs.split())
    graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in initializers.items())
    domains = sorted({"", *(node.domain for node in graph.node)})
    opsets = [helper.make_opsetid(domain, 1 if domain else opset) for domain in domains]
    return helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)


def assert_same(actual, expected):
    """Equal in type and shape, and in value up to the rounding of floats."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)
    else:
        np.testing.assert_array_equal(actual, expected)
