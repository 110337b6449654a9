import numpy as np
import pytest
from onnx import parser
from reported_models import CASES, ERROR


@pytest.mark.parametrize("name", CASES)
def test_gives_the_right_outputs(engine, name):
    opset, graph, inputs, expected = CASES[name]
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]> m '
    model = parser.parse_model(header + graph)
    feed = dict(zip((port.name for port in model.graph.input), inputs, strict=True))
    if expected is ERROR:
        assert 'node "y"' in engine.error(model, **feed)
        return
    for actual, wanted in zip(engine.run(model, **feed), expected, strict=True):
        assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
        is_float = wanted.dtype.kind == "f"
        np.testing.assert_allclose(actual, wanted, 0, 2e-5 * np.abs(wanted).max() * is_float)
