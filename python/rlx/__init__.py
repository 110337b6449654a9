"""A CPU compiler for ONNX models, with ONNX Runtime's interface: `import rlx as onnxruntime`."""

import importlib
from typing import TYPE_CHECKING

from rlx._errors import Error, InternalError, InvalidError, UnsupportedError

if TYPE_CHECKING:
    from rlx._binding import IOBinding
    from rlx._generate import generate
    from rlx._launcher.hooks import install
    from rlx._native import Graph, Port, set_seed
    from rlx._options import (
        ExecutionMode,
        ExecutionOrder,
        GraphOptimizationLevel,
        RunOptions,
        SessionOptions,
    )
    from rlx._ort import provider_library
    from rlx._providers import get_all_providers, get_available_providers, get_device
    from rlx._session import InferenceSession, ModelMetadata, NodeArg
    from rlx._values import OrtValue

    __version__: str

__all__ = [
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "Graph",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InternalError",
    "InvalidError",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "Port",
    "RunOptions",
    "SessionOptions",
    "UnsupportedError",
    "__version__",
    "disable_telemetry_events",
    "generate",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "get_version_string",
    "install",
    "provider_library",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]

# Each is imported at its first use: under the launcher, every Python process imports this
# package, and few need the compiler.
_MODULES = {
    "_binding": "IOBinding",
    "_generate": "generate",
    "_launcher.hooks": "install",
    "_native": "Graph Port set_seed",
    "_options": "ExecutionMode ExecutionOrder GraphOptimizationLevel RunOptions SessionOptions",
    "_ort": "provider_library",
    "_providers": "get_all_providers get_available_providers get_device",
    "_session": "InferenceSession ModelMetadata NodeArg",
    "_values": "OrtValue",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return get_version_string()
        for module, names in _MODULES.items():
            if name in names.split():
                globals()[name] = getattr(importlib.import_module(f"rlx.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'rlx' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def get_version_string() -> str:
    from rlx._native import version

    return version


def set_default_logger_severity(severity: int, /) -> None:
    """Has no effect: rlx reports through exceptions and `warnings`."""


def set_default_logger_verbosity(verbosity: int, /) -> None:
    """Has no effect: rlx reports through exceptions and `warnings`."""


def disable_telemetry_events() -> None:
    """Has no effect: rlx has no telemetry."""
