"""Builds models of one node, and compares values of any kind."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, parser

import rlx


def assert_same(found, wanted, tolerance=1e-5):
    assert type(found) is type(wanted)
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys()
        np.testing.assert_allclose([found[key] for key in wanted], [*wanted.values()], 0, tolerance)
    elif isinstance(wanted, list):
        for each in zip(found, wanted, strict=True):
            assert_same(*each, tolerance)
    elif wanted is not None and wanted.dtype.kind == "f":
        np.testing.assert_allclose(found, wanted, tolerance, tolerance, strict=True)
    else:
        np.testing.assert_array_equal(found, wanted, strict=True)


def element_type(array):
    is_text = array.dtype.kind in "OU"
    return TensorProto.STRING if is_text else helper.np_dtype_to_tensor_dtype(array.dtype)


def type_of(value):
    if isinstance(value, dict):
        keys, values = np.array([*value]), np.array([*value.values()])
        values = values.astype(np.float32) if values.dtype == np.float64 else values
        held = helper.make_tensor_type_proto(element_type(values), [])
        return helper.make_map_type_proto(element_type(keys), held)
    return helper.make_tensor_type_proto(element_type(value), [None] * value.ndim)


def one_node(op, *inputs, outputs=1, version=None, **attributes):
    """The model and its feed. `op` starts with its domain."""
    domain, _, name = op.rpartition(".")
    feed = {f"x{i}": x if isinstance(x, dict) else np.asarray(x) for i, x in enumerate(inputs)}
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(name, list(feed), results, "only", domain=domain, **attributes)],
        name,
        [helper.make_value_info(key, type_of(value)) for key, value in feed.items()],
        list(map(helper.make_empty_tensor_value_info, results)),
    )
    opsets = {"": 21, "ai.onnx.ml": 3, "com.microsoft": 1}
    opsets[domain] = version or opsets[domain]
    imports = [helper.make_opsetid(*each) for each in opsets.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10).SerializeToString(), feed


def parse(text):
    header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]>'
    return parser.parse_model(f"{header} model {text}").SerializeToString()


def run(model, feed):
    return rlx.InferenceSession(model).run(None, feed)


def check(model, feed):
    """At both levels, rlx gives what ONNX Runtime does."""
    wanted = onnxruntime.InferenceSession(model).run(None, feed)
    plain = rlx.SessionOptions(graph_optimization_level=rlx.GraphOptimizationLevel.ORT_DISABLE_ALL)
    for options in (None, plain):
        assert_same(rlx.InferenceSession(model, options).run(None, feed), wanted)
