"""A CPU compiler for ONNX models, with ONNX Runtime's interface: `import rlx as onnxruntime`."""

from rlx._binding import IOBinding
from rlx._errors import Error, InternalError, InvalidError, UnsupportedError
from rlx._native import Graph, Port, set_seed
from rlx._native import version as __version__
from rlx._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from rlx._providers import get_all_providers, get_available_providers, get_device
from rlx._session import InferenceSession, ModelMetadata, NodeArg
from rlx._values import OrtValue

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
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "get_version_string",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]


def get_version_string() -> str:
    return __version__


def set_default_logger_severity(severity: int, /) -> None:
    """Has no effect: rlx reports through exceptions and `warnings`."""


def set_default_logger_verbosity(verbosity: int, /) -> None:
    """Has no effect: rlx reports through exceptions and `warnings`."""


def disable_telemetry_events() -> None:
    """Has no effect: rlx has no telemetry."""
