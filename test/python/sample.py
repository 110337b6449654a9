"""The small model that the package's tests share."""

import numpy as np
from onnx import parser

MODEL = parser.parse_model("""
<ir_version: 8, opset_import: ["": 17], producer_name: "tests", domain: "org.rlx",
 model_version: 3, doc_string: "Two sums", metadata_props: ["labels": "a,b"]>
sample (float[batch, ?] x, float[batch, 1] y, float[1] bias = {10})
    => (float[batch, ?] total, float[batch, 1] negated) {
  partial = Add(x, y)
  total = Add(partial, bias)
  negated = Neg(y)
}""").SerializeToString()

X = np.arange(6, dtype=np.float32).reshape(2, 3)
Y = np.array([[1], [2]], np.float32)
FEED = {"x": X, "y": Y}
TOTAL = X + Y + 10


def assert_equal(actual, expected):
    for found, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)
