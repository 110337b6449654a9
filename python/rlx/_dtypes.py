"""Element types, as NumPy and ONNX name them."""

import functools
import importlib
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from rlx._errors import UnsupportedError
from rlx._native import element_types

TYPE_NAMES = {number: f"tensor({name})" for number, name, _ in element_types}
_NAMES = {number: name for number, _, name in element_types}
_NUMBERS = {name: number for number, _, name in element_types}


@functools.cache
def named(name: str) -> np.dtype[Any]:
    if name not in np.sctypeDict:
        # It teaches NumPy the narrow types, and takes longer to import than all the rest.
        importlib.import_module("ml_dtypes")
    return np.dtype(name)


@functools.cache
def number_of(dtype: np.dtype[Any]) -> int:
    """Its number in onnx.TensorProto.DataType."""
    if not dtype.isnative or dtype.name not in _NUMBERS:
        raise UnsupportedError(f"rlx has no element type {dtype}")
    return _NUMBERS[dtype.name]


def to_dtype(element_type: int | DTypeLike) -> np.dtype[Any]:
    """NumPy's form of one of its types, or of a number of onnx.TensorProto.DataType."""
    if isinstance(element_type, int):
        if element_type not in _NAMES:
            raise UnsupportedError(f"rlx has no element type {element_type}")
        return named(_NAMES[element_type])
    if isinstance(element_type, str) and element_type in _NUMBERS:
        return named(element_type)
    return named(_NAMES[number_of(np.dtype(element_type))])
