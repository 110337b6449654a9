"""OrtValue, and the element types as ONNX and NumPy name them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rlx._dtypes import TYPE_NAMES, number_of, to_dtype
from rlx._errors import InvalidError, UnsupportedError
from rlx._native import allocate_on, read_from, write_to
from rlx._providers import device_name

Array = NDArray[Any]

# In onnx.TensorProto.DataType.
_STRING = 8


class _Capsule:
    """NumPy takes a capsule only from the object that makes it."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        cpu = 1
        return cpu, 0


class OrtValue:
    """A dense tensor in the CPU's memory, or in a GPU's."""

    _device = "cpu"

    def __init__(self, array: Array) -> None:
        if array is None or isinstance(array, list | dict):
            raise UnsupportedError("only `run` gives sequences, maps and optionals")
        is_text = array.dtype.kind in "OSU"
        dtype = np.dtype(object) if is_text else to_dtype(array.dtype.newbyteorder("="))
        self._array = np.require(array, dtype, ["C", "ALIGNED", "ENSUREARRAY"])

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> "OrtValue":
        """Shares the array's memory if that is dense, and the device is the CPU."""
        value, device = cls(numpy_obj), device_name(device_type, device_id)
        if device == "cpu":
            return value
        copy = DeviceValue(
            allocate_on(device, number_of(value._array.dtype), value.shape()), device
        )
        copy.update_inplace(value)
        return copy

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: Array, /, onnx_element_type: int
    ) -> "OrtValue":
        """Reads the array's bits as another type of the same size."""
        dtype = to_dtype(onnx_element_type)
        if dtype.itemsize != data.itemsize:
            raise InvalidError(f"{data.dtype} and {dtype} differ in size")
        return cls(cls(data).numpy().view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: int | DTypeLike,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        return cls.ortvalue_from_numpy(
            np.zeros(shape, to_dtype(element_type)), device_type, device_id
        )

    @classmethod
    def from_dlpack(cls, data: Any, /) -> "OrtValue":
        """Shares the memory of a DLPack capsule, or of what has `__dlpack__`."""
        return cls(np.from_dlpack(data if hasattr(data, "__dlpack__") else _Capsule(data)))

    def numpy(self) -> Array:
        return self._array

    def update_inplace(self, data: "Array | OrtValue") -> None:
        new, old = np.asarray(data), self._array
        if new.size != old.size or not np.can_cast(new.dtype, old.dtype, "equiv"):
            raise InvalidError(
                f"expected {old.size} elements of {old.dtype}, found {new.size} of {new.dtype}"
            )
        self._assign(new.reshape(old.shape))

    def _assign(self, new: Array) -> None:
        self._array[...] = new

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def element_type(self) -> int:
        return _STRING if self._array.dtype == object else number_of(self._array.dtype)

    def data_type(self) -> str:
        return (TYPE_NAMES | {_STRING: "tensor(string)"})[self.element_type()]

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self._array.nbytes

    def device_name(self) -> str:
        return self._device.partition(":")[0]

    def has_value(self) -> bool:
        return True

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._array, dtype, copy=True) if copy else np.asarray(self._array, dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()


class DeviceValue(OrtValue):
    """Its array has only the shape, the type and the address. `numpy` gives a copy."""

    def __init__(self, array: Array, device: str) -> None:
        self._array, self._device = array, device

    def numpy(self) -> Array:
        copy = np.empty_like(self._array)
        read_from(self._device, copy.ctypes.data, self.data_ptr(), copy.nbytes)
        return copy

    def _assign(self, new: Array) -> None:
        new = np.require(new, self._array.dtype, "C")
        write_to(self._device, self.data_ptr(), new.ctypes.data, new.nbytes)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError(f"a value on {self._device} must be copied to be an array")
        return np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        raise BufferError(f"a value on {self._device} cannot be shared; numpy() copies it")

    def __dlpack_device__(self) -> tuple[int, int]:
        vulkan = 7
        return vulkan, int(self._device.partition(":")[2])

    def __reduce__(self) -> tuple[Any, ...]:
        kind, _, number = self._device.partition(":")
        return OrtValue.ortvalue_from_numpy, (self.numpy(), kind, int(number))


class NoValue(OrtValue):
    """An output that a run has yet to allocate."""

    def __init__(self) -> None:
        pass

    @property
    def _array(self) -> Array:  # type: ignore[override]
        raise InvalidError("there are no outputs before run_with_iobinding")

    def has_value(self) -> bool:
        return False

    def is_tensor(self) -> bool:
        return False
