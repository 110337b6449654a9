"""Runs one node through the Python package, and compares it with ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from small_models import assert_same

import rlx

random = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def seeded():
    """Gives each test the same numbers, whichever tests ran before it."""
    random.bit_generator.state = np.random.default_rng(0).bit_generator.state


def normal(*shape):
    return random.normal(size=shape).astype(np.float32)


def steps(*shape, dtype=np.uint8):
    """Signed ones have seven bits, on which ONNX Runtime's AVX2 kernels cannot saturate."""
    return random.integers(*((0, 256) if dtype == np.uint8 else (-63, 64)), shape).astype(dtype)


def int32(values):
    return np.array(values, np.int32)


class Case:
    """One node. The inputs in `fed` arrive at run time, and the others are constants."""

    def __init__(self, op, inputs, outputs="y", fed=(0,), opset=17, **attributes):
        domain, _, op = op.rpartition(".")
        names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
        given = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
        self.feed = {name: x for name, x in given.items() if int(name[1:]) in fed}
        declare = helper.make_tensor_value_info
        graph = helper.make_graph(
            [helper.make_node(op, names, outputs.split(" "), domain=domain, **attributes)],
            "case",
            [
                declare(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
                for name, x in self.feed.items()
            ],
            [
                declare(name, TensorProto.INT32 if name == "lengths" else TensorProto.FLOAT, None)
                for name in outputs.split()
            ],
            [
                numpy_helper.from_array(x, name)
                for name, x in given.items()
                if name not in self.feed
            ],
        )
        opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
        self.model = helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def run(self, runtime=rlx):
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        session = runtime.InferenceSession(self.model.SerializeToString(), options)
        return session.run(None, self.feed)

    def check(self, *expected):
        """Compares with ONNX Runtime, unless the outputs are given."""
        for actual, wanted in zip(self.run(), expected or self.run(onnxruntime), strict=True):
            assert_same(actual, wanted)

    def check_refused(self, message=None):
        with pytest.raises(rlx.Error, match=message):
            self.run()


def microsoft(op, *arguments, **attributes):
    return Case(f"com.microsoft.{op}", *arguments, **attributes)
