"""The installed `onnxruntime` package: its shared library, and sessions with rlx's provider."""

import ctypes
import os
import threading
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rlx._errors import UnsupportedError

PROVIDER = "RlxExecutionProvider"
# ONNX Runtime's idle threads would otherwise take the CPUs from rlx's.
SPINNING = "session.intra_op.allow_spinning"
_FIRST_WITH_PLUGINS = (1, 23)

_registering = threading.Lock()


def provider_library() -> str:
    """The path of the plugin, for `onnxruntime.register_execution_provider_library`."""
    path = Path(__file__).with_name("librlx_provider.so")
    if not path.exists():
        raise UnsupportedError("this rlx was built without ONNX Runtime's headers")
    return str(path)


def package_folder() -> Path | None:
    try:
        spec = find_spec("onnxruntime")
    except ValueError:
        return None
    folder = Path(spec.origin).parent if spec and spec.origin else None
    return folder if folder and (folder / "capi").is_dir() else None


def load_onnxruntime() -> None:
    """Once it is loaded, the extension finds it by its soname."""
    folder = package_folder()
    if os.environ.get("RLX_ORT_LIBRARY") or not folder:
        return
    for library in folder.glob("capi/libonnxruntime.so*"):
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        ctypes.CDLL(str(library))


def open_with_provider(model: str | bytes, options: Any, compiling: Mapping[str, Any]) -> Any:
    """A session of ONNX Runtime in which rlx runs what it can. It changes `options`."""
    import onnxruntime

    release = tuple(int(part) for part in onnxruntime.__version__.split(".")[:2])
    if release < _FIRST_WITH_PLUGINS:
        raise UnsupportedError(
            f"ONNX Runtime {onnxruntime.__version__} is too old for rlx's plugin"
        )
    with _registering:
        if all(device.ep_name != PROVIDER for device in onnxruntime.get_ep_devices()):
            onnxruntime.register_execution_provider_library(PROVIDER, provider_library())
    settings = {key: str(int(compiling[key])) for key in ("threads", "winograd", "cache")}
    settings["precision"] = "bf16" if compiling["bf16"] else "f32"
    devices = {each.ep_name: each for each in onnxruntime.get_ep_devices()}
    options.add_provider_for_devices([devices[PROVIDER]], settings)
    # Unless it is named, ONNX Runtime warns of the nodes that it runs itself.
    options.add_provider_for_devices([devices["CPUExecutionProvider"]], {})
    options.add_session_config_entry(SPINNING, "0")
    # The launcher leaves a session with this keyword alone, and ONNX Runtime ignores it.
    return onnxruntime.InferenceSession(model, options, enable_fallback=0, rlx_own=True)
