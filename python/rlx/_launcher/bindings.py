"""Runs what a program has bound in ONNX Runtime's IOBinding on another engine."""

import ctypes
import functools
from typing import Any

INPUT_CALLS = ("bind_cpu_input", "bind_input", "bind_ortvalue_input")
OUTPUT_CALLS = ("bind_output", "bind_ortvalue_output")

Call = tuple[str, tuple[Any, ...], dict[str, Any]]


class Bound:
    """The last call for each name, as the binding itself will not tell."""

    def __init__(self) -> None:
        self.inputs: dict[str, Call] = {}
        self.outputs: dict[str, Call] = {}

    def _on_rlx(self) -> Any:
        from rlx._binding import IOBinding

        binding = IOBinding(None)
        for name, (method, args, keywords) in (*self.inputs.items(), *self.outputs.items()):
            if "ortvalue" not in method:
                getattr(binding, method)(name, *args, **keywords)
                continue
            (value,) = (*args, *keywords.values())
            bind = binding.bind_input if method in INPUT_CALLS else binding.bind_output
            bind(
                name, value.device_name(), 0, value.element_type(), value.shape(), value.data_ptr()
            )
        return binding

    def feed(self) -> dict[str, Any]:
        return dict(self._on_rlx()._feed())

    def run_on_rlx(self, session: Any, theirs: Any, options: Any) -> None:
        import onnxruntime

        binding = self._on_rlx()
        binding._run(session, options)
        made = {}
        for (name, target), array in zip(binding._targets.items(), binding._results, strict=True):
            if target is None:
                # It must own its memory, as the program may keep it after the binding is gone.
                made[name] = onnxruntime.OrtValue.ortvalue_from_shape_and_type(
                    array.shape, array.dtype.type
                )
                if array.size:
                    ctypes.memmove(made[name].data_ptr(), array.ctypes.data, array.nbytes)
        self._hand_over(theirs, made)

    def run_split(self, session: Any, theirs: Any, options: Any) -> None:
        binding = session.io_binding()
        for name, (method, args, keywords) in (*self.inputs.items(), *self.outputs.items()):
            getattr(binding, method)(name, *args, **keywords)
        session.run_with_iobinding(binding, options)
        self._hand_over(theirs, dict(zip(self.outputs, binding.get_outputs(), strict=True)))

    @staticmethod
    def _hand_over(theirs: Any, values: dict[str, Any]) -> None:
        """Leaves the results where ONNX Runtime's own run would."""
        for name, value in values.items():
            theirs._iobinding.bind_ortvalue_output(name, value._ortvalue)


def bound_in(binding: Any) -> Bound:
    if "_rlx" not in vars(binding):
        binding._rlx = Bound()
    found: Bound = binding._rlx
    return found


def record_calls(binding_class: Any) -> None:
    def recording(method: str, side: str) -> None:
        original = getattr(binding_class, method)

        @functools.wraps(original)
        def bind(self: Any, name: str, *args: Any, **keywords: Any) -> None:
            original(self, name, *args, **keywords)
            getattr(bound_in(self), side)[name] = (method, args, keywords)

        setattr(binding_class, method, bind)

    def clearing(side: str) -> None:
        original = getattr(binding_class, f"clear_binding_{side}")

        @functools.wraps(original)
        def clear(self: Any) -> None:
            original(self)
            getattr(bound_in(self), side).clear()

        setattr(binding_class, f"clear_binding_{side}", clear)

    for side, methods in (("inputs", INPUT_CALLS), ("outputs", OUTPUT_CALLS)):
        clearing(side)
        for method in methods:
            recording(method, side)
