"""Draws single nodes at random, and compares rlx with ONNX Runtime on them."""

from dataclasses import dataclass, field

import numpy as np
import onnxruntime
from onnx import helper, numpy_helper


class Draw:
    """Seeded choices, as the plain Python values that attributes need."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, low, high, count):
        return [self.int(low, high) for _ in range(count)]

    def flag(self):
        return self.int(0, 1)

    def pick(self, *options):
        return options[self.int(0, len(options) - 1)]

    def maybe(self, value):
        return self.pick(value, None)

    def normal(self, *shape):
        return self.rng.standard_normal(shape, np.float32)

    def uniform(self, low, high, *shape):
        return self.rng.uniform(low, high, shape).astype(np.float32)

    def integers(self, low, high, *shape, dtype=np.int64):
        return self.rng.integers(low, high + 1, shape, dtype)


@dataclass
class Node:
    """An input or attribute that is None is left out. `free` lists the axes of the first input
    that may be symbolic."""

    op: str
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: str = "y"
    free: tuple = (0,)
    opset: int = 22

    def build(self, dynamic):
        """The model and its feed. Unless `dynamic`, all inputs but the first are constants."""
        names = ["" if array is None else f"x{i}" for i, array in enumerate(self.inputs)]
        arrays = {n: np.asarray(a) for n, a in zip(names, self.inputs, strict=True) if n}
        feed = arrays if dynamic else {"x0": arrays["x0"]}
        ports = []
        for name, array in feed.items():
            free = self.free if dynamic and name == "x0" else ()
            shape = [f"d{i}" if i in free else size for i, size in enumerate(array.shape)]
            dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
            ports.append(helper.make_tensor_value_info(name, dtype, shape))
        domain, _, op = self.op.rpartition(".")
        outputs = self.outputs.split(" ")
        graph = helper.make_graph(
            [helper.make_node(op, names, outputs, domain=domain, **self.attributes)],
            "test",
            ports,
            [helper.make_empty_tensor_value_info(name) for name in outputs if name],
            [numpy_helper.from_array(a, name) for name, a in arrays.items() if name not in feed],
        )
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10), feed


def compare(command, node, dynamic):
    model, feed = node.build(dynamic)
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    for found, wanted in zip(command.run(model, **feed), expected, strict=True):
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4)
