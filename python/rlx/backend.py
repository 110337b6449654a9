"""rlx as an `onnx.backend`. This module alone needs the onnx package."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

import rlx
from rlx._providers import describe_providers, device_name

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


def _by_name(names: list[str], inputs: Any) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) > len(names):
        raise rlx.InvalidError(f"expected {len(names)} input(s), found {len(values)}")
    return dict(zip(names, values, strict=False))


class BackendRep(base.BackendRep):
    def __init__(self, session: rlx.InferenceSession) -> None:
        self.session = session
        ports = session.get_inputs() + session.get_overridable_initializers()
        self._input_names = [port.name for port in ports]
        self._result = base.namedtupledict("Outputs", [port.name for port in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` is a list, a dict or one array. The result is indexed by position or name."""
        return self._result(*self.session.run(None, _by_name(self._input_names, inputs)))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0].upper() == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            rlx.Graph.load(model.SerializeToString())
        except rlx.UnsupportedError:
            return False
        return cls.supports_device(device)

    @classmethod
    def prepare(
        cls,
        model: onnx.ModelProto,
        device: str = "CPU",
        sess_options: rlx.SessionOptions | None = None,
        **kwargs: Any,
    ) -> BackendRep:
        kind, _, number = device.partition(":")
        providers = list(describe_providers(device_name(kind, number or 0)).items())
        return BackendRep(rlx.InferenceSession(model.SerializeToString(), sess_options, providers))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        # As constants, the operands that give axes or shapes are known when compiling.
        feed = _by_name([name for name in node.input if name], inputs)
        values = [onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in feed.items()]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = kwargs.get("opset_version", onnx.defs.onnx_opset_version())
        model = helper.make_model(
            helper.make_graph([node], node.op_type, [], outputs, values),
            opset_imports=[helper.make_opsetid(node.domain, opset)],
        )
        # Level 0 does not fold, so generated code gives the answer.
        plain = rlx.GraphOptimizationLevel.ORT_DISABLE_ALL
        return cls.prepare(model, device, rlx.SessionOptions(graph_optimization_level=plain)).run(
            []
        )


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
