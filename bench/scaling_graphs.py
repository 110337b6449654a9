"""ONNX models of any number of nodes, in the forms that strain a compiler."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

WIDTH = 16


class Net:
    """A graph under construction. Its input `x` has `rows` rows of WIDTH floats."""

    def __init__(self, rows: int | str) -> None:
        self.rows = rows
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.generator = np.random.default_rng(0)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(self, values: ArrayLike) -> str:
        self.weights.append(numpy_helper.from_array(np.array(values), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def random(self, *shape: int) -> str:
        return self.constant(self.generator.uniform(-0.5, 0.5, shape).astype(np.float32))

    def model(self, outputs: list[str]) -> onnx.ModelProto:
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [self.rows, WIDTH])
        ports = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "scaling", [x], ports, self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def layer(net: Net, x: str) -> str:
    y = net.op("Relu", net.op("Add", net.op("MatMul", x, net.random(WIDTH, WIDTH)), x))
    y = net.op("Reshape", y, net.constant([-1, 4, WIDTH // 4]))
    y = net.op("Softmax", net.op("Transpose", y, perm=[0, 2, 1]))
    y = net.op("Reshape", y, net.constant([-1, WIDTH]))
    return net.op("Mul", net.op("Sub", y, net.op("ReduceMean", y, axes=[1])), net.random(WIDTH))


def elementwise(net: Net, x: str) -> str:
    return net.op("Abs", net.op("Sub", x, net.random(WIDTH)))


def views(net: Net, x: str) -> str:
    y = net.op("Reshape", x, net.constant([-1, 2, WIDTH // 2]))
    y = net.op("Reshape", net.op("Transpose", y, perm=[0, 2, 1]), net.constant([-1, WIDTH]))
    return net.op("Slice", y, *(net.constant([value]) for value in (-1, -WIDTH - 1, 1, -1)))


def shift(net: Net, x: str) -> str:
    return net.op("Add", x, net.random(WIDTH))


def head(net: Net, x: str) -> str:
    return net.op("Relu", shift(net, net.op("MatMul", x, net.random(WIDTH, WIDTH))))


def branch(net: Net, x: str) -> str:
    def body(kind: str) -> onnx.GraphProto:
        name = f"{kind}{len(net.nodes)}"
        port = helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
        return helper.make_graph([helper.make_node(kind, [x], [name])], name, [], [port])

    test = net.op("Less", net.op("ReduceMax", x, keepdims=0), net.constant(np.float32(0)))
    return net.op("If", test, then_branch=body("Abs"), else_branch=body("Neg"))


Step = Callable[[Net, str], str]
Build = Callable[[int], onnx.ModelProto]


def chain(step: Step, rows: int | str = 4) -> Build:
    def build(nodes: int) -> onnx.ModelProto:
        net, x = Net(rows), "x"
        while len(net.nodes) < nodes:
            x = step(net, x)
        return net.model([x])

    return build


def wide(step: Step, join: str | None, rows: int | str = 4) -> Build:
    """Each step reads the input. Without an op to join them, each is an output."""

    def build(nodes: int) -> onnx.ModelProto:
        net, ends = Net(rows), []
        while len(net.nodes) < nodes:
            ends.append(step(net, "x"))
        axis = {"axis": 0} if join == "Concat" else {}
        return net.model([net.op(join, *ends, **axis)] if join else ends)

    return build


GRAPHS = {
    "chain": chain(layer),
    "chain-symbolic": chain(layer, "rows"),
    "wide": wide(layer, "Sum"),
    "wide-symbolic": wide(layer, "Concat", "rows"),
    "elementwise": chain(elementwise),
    "views": chain(views),
    "branches": chain(branch),
    "sum": wide(shift, "Sum"),
    "concat": wide(shift, "Concat", "rows"),
    "outputs": wide(head, None, "rows"),
}
