"""Inputs and outputs that are bound once and serve many runs."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from rlx._dtypes import to_dtype
from rlx._errors import InvalidError
from rlx._native import Session, is_on
from rlx._options import RunOptions
from rlx._providers import device_name
from rlx._values import Array, DeviceValue, NoValue, OrtValue

if TYPE_CHECKING:
    from rlx._session import InferenceSession


# As in Decoding.h.
PAST_LENGTH = "rlx.past_length"

# ONNX Runtime packs these into bytes, the first element in the low bits.
_PACKED_BITS = {"int4": 4, "uint4": 4, "float4_e2m1fn": 4, "int2": 2, "uint2": 2}


@dataclass
class _Packed:
    """The caller's memory, and an array with one element to a byte that stands in for it."""

    memory: Array
    array: Array

    def _shifts(self) -> tuple[Array, int]:
        bits = _PACKED_BITS[self.array.dtype.name]
        return np.arange(0, 8, bits, dtype=np.uint8), (1 << bits) - 1

    def unpack(self) -> None:
        shifts, mask = self._shifts()
        elements = (self.memory[:, None] >> shifts & mask).ravel()
        self.array.reshape(-1).view(np.uint8)[:] = elements[: self.array.size]

    def pack(self) -> None:
        shifts, mask = self._shifts()
        elements = np.zeros((self.memory.size, shifts.size), np.uint8)
        elements.ravel()[: self.array.size] = self.array.reshape(-1).view(np.uint8) & mask
        self.memory[:] = np.bitwise_or.reduce(elements << shifts, axis=1)


@dataclass
class _NewOn:
    """An output that each run allocates on a GPU."""

    device: str


def _memory_of(value: OrtValue) -> Array | DeviceValue:
    return value if isinstance(value, DeviceValue) else value.numpy()


def _arrays(bound: Mapping[str, Any], device: str) -> dict[str, Any]:
    """What the extension takes for each, in a run on `device`."""

    def unwrap(name: str, each: Any) -> Any:
        if isinstance(each, _Packed):
            return each.array
        if not isinstance(each, DeviceValue | _NewOn):
            return each
        place = each.device if isinstance(each, _NewOn) else each._device
        if place != device:
            raise InvalidError(f"{name!r} is bound to {place}, but the session runs on {device}")
        return isinstance(each, _NewOn) or each._array

    return {name: unwrap(name, each) for name, each in bound.items()}


def _array_at(
    name: str,
    device: str,
    address: int,
    element_type: int | DTypeLike | None,
    shape: Sequence[int] | None,
) -> Array | _Packed | DeviceValue:
    if element_type is None or shape is None or min(shape, default=0) < 0:
        raise InvalidError(f"the buffer of {name!r} needs an element_type and a concrete shape")
    dtype = to_dtype(element_type)
    size = (math.prod(shape) * _PACKED_BITS.get(dtype.name, 8 * dtype.itemsize) + 7) // 8
    if size and not address:
        raise InvalidError(f"the buffer of {name!r} is null")
    memory = (ctypes.c_byte * size).from_address(address) if size else bytearray()
    if device != "cpu":
        if dtype.name in _PACKED_BITS or (
            size and not (is_on(device, address) and is_on(device, address + size - 1))
        ):
            raise InvalidError(f"the buffer of {name!r} is not that of an OrtValue on {device}")
        return DeviceValue(np.frombuffer(memoryview(memory), dtype).reshape(shape), device)
    if dtype.name in _PACKED_BITS:
        return _Packed(np.frombuffer(memoryview(memory), np.uint8), np.zeros(shape, dtype))
    return np.frombuffer(memoryview(memory), dtype).reshape(shape)


def _value_of(target: Any) -> OrtValue:
    if target is None or isinstance(target, _NewOn):
        return NoValue()
    if isinstance(target, DeviceValue):
        return target
    return OrtValue(target.array if isinstance(target, _Packed) else target)


class IOBinding:
    """Each run reads and writes the bound memory in place. Names are checked by the run."""

    def __init__(self, session: "InferenceSession | None") -> None:
        self._inputs: dict[str, Any] = {}
        # None stands for an output that each run allocates.
        self._targets: dict[str, Array | _Packed | DeviceValue | _NewOn | None] = {}
        self._results: list[Array | DeviceValue] | None = None
        # For each cache's input, whether it holds f16; and the tokens in all of them.
        self._caches: dict[str, bool] = {}
        self._past_length = 0

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = _memory_of(ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: int | DTypeLike,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """The caller keeps the memory at `buffer_ptr` alive."""
        device = device_name(device_type, device_id)
        self._inputs[name] = _array_at(name, device, buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._targets[name], self._results = _memory_of(ortvalue), None

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: int | DTypeLike | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, each run allocates the output."""
        device, self._results = device_name(device_type, device_id), None
        if buffer_ptr is not None:
            self._targets[name] = _array_at(name, device, buffer_ptr, element_type, shape)
        else:
            self._targets[name] = None if device == "cpu" else _NewOn(device)

    def bind_cache(self, past: str, present: str, ortvalue: OrtValue, length: int) -> None:
        """Binds an input and an output to one buffer, whose first `length` tokens are in use.

        The model may make `present` by a Concat, and the buffer may hold float16.
        """
        if length < 0:
            raise InvalidError(f"the length of {past!r} is negative: {length}")
        self.bind_ortvalue_input(past, ortvalue)
        self.bind_ortvalue_output(present, ortvalue)
        self._caches[past], self._past_length = ortvalue._array.dtype == np.float16, length

    def get_outputs(self) -> list[OrtValue]:
        """The outputs, in the order that they were bound. Before a run, one that the run is to
        allocate has no value."""
        return list(map(_value_of, self._results or self._targets.values()))

    def copy_outputs_to_cpu(self) -> list[Array]:
        return [value.numpy().copy() for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()
        self._caches.clear()

    def clear_binding_outputs(self) -> None:
        self._targets.clear()
        self._results = None

    def synchronize_inputs(self) -> None:
        """There is nothing to wait for: each run and each copy has ended when it returns."""

    def synchronize_outputs(self) -> None:
        """There is nothing to wait for: each run and each copy has ended when it returns."""

    def _feed(self, device: str = "cpu") -> dict[str, Any]:
        for each in self._inputs.values():
            if isinstance(each, _Packed):
                each.unpack()
        return _arrays(self._inputs, device)

    def _run(
        self, session: "InferenceSession", options: RunOptions | None, device: str = "cpu"
    ) -> None:
        if not self._targets:
            raise InvalidError("no output is bound")
        runner: Session = session
        feed = self._feed(device)
        if self._caches:
            runner, wants_length = session._with_caches(half=any(self._caches.values()))
            if wants_length:
                feed[PAST_LENGTH] = np.empty((self._past_length, 0), np.uint8)
        arrays = runner._run_into(_arrays(self._targets, device), feed, options)
        self._results = [
            DeviceValue(array, device) if isinstance(target, DeviceValue | _NewOn) else array
            for array, target in zip(arrays, self._targets.values(), strict=True)
        ]
        for each in self._targets.values():
            if isinstance(each, _Packed):
                each.pack()
