"""Finds the shared library inside the `onnxruntime` package, for the fallback."""

import ctypes
import os
from importlib.util import find_spec
from pathlib import Path


def load_onnxruntime() -> None:
    """Once it is loaded, the extension finds it by its soname."""
    spec = find_spec("onnxruntime")
    if os.environ.get("RLX_ORT_LIBRARY") or not spec or not spec.origin:
        return
    for library in Path(spec.origin).parent.glob("capi/libonnxruntime.so*"):
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        ctypes.CDLL(str(library))
