"""Stands in for `onnxruntime` where that is not installed, with rlx's own classes."""

import os
import sys
import time
from collections.abc import Callable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import rlx
from rlx._launcher import summary
from rlx._launcher.shadow import name_of

# Libraries compare it with the release that they need.
_VERSION = "1.23.0"
_SUBMODULES = (
    "capi",
    "capi._pybind_state",
    "capi.onnxruntime_inference_collection",
    "capi.onnxruntime_pybind11_state",
)
_EXCEPTIONS: dict[type[Exception], str] = {
    rlx.Error: "Fail",
    rlx.InvalidError: "InvalidArgument InvalidGraph InvalidProtobuf NoModel NoSuchFile",
    rlx.UnsupportedError: "NotImplemented",
    rlx.InternalError: "EPFail EngineError ModelLoaded RuntimeException",
}


def _counted_session() -> type:
    def counting(method: Callable[..., Any]) -> Callable[..., Any]:
        def counted(self: Any, *args: Any, **keywords: Any) -> Any:
            start = time.perf_counter()
            result = method(self, *args, **keywords)
            self._tally.add(summary.RLX, time.perf_counter() - start)
            return result

        return counted

    class InferenceSession(rlx.InferenceSession):
        def __init__(self, path_or_bytes: Any, *args: Any, **keywords: Any) -> None:
            super().__init__(path_or_bytes, *args, **keywords)
            model = os.fsdecode(self._model_path) if self._model_path else path_or_bytes
            self._tally = summary.tally_for(name_of(model, self.get_modelmeta().graph_name))

        run = counting(rlx.InferenceSession.run)
        run_with_iobinding = counting(rlx.InferenceSession.run_with_iobinding)

    # Where a pickle looks for it.
    InferenceSession.__module__, InferenceSession.__qualname__ = "onnxruntime", "InferenceSession"
    return InferenceSession


class AliasLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        names = {name: getattr(rlx, name) for name in rlx.__all__}
        names |= {name: kind for kind, text in _EXCEPTIONS.items() for name in text.split()}
        names |= {
            "InferenceSession": _counted_session(),
            "__version__": _VERSION,
            "get_version_string": lambda: _VERSION,
        }
        vars(module).update(names)
        for path in _SUBMODULES:
            submodule = ModuleType(f"{module.__name__}.{path}")
            vars(submodule).update(
                names, __path__=[], __spec__=ModuleSpec(submodule.__name__, self)
            )
            sys.modules[submodule.__name__] = submodule
            parent, _, name = submodule.__name__.rpartition(".")
            setattr(sys.modules[parent], name, submodule)
