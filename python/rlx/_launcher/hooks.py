"""Catches the import of `onnxruntime`, in this process and in its children."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from rlx import _settings

_PACKAGE = "onnxruntime"
_SITE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "site")


def _patch(module: ModuleType) -> None:
    from rlx._launcher.patches import patch

    # Anything else under that name, such as rlx itself or a mock, is left alone.
    if f"{_PACKAGE}.capi.onnxruntime_inference_collection" in sys.modules:
        patch(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != _PACKAGE:
            return None
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is None:
            from rlx._launcher.alias import AliasLoader

            return ModuleSpec(name, AliasLoader(), is_package=True)
        if spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == _PACKAGE:
                    _patch(module)

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


_finder = _Finder()


def install() -> None:
    """Runs on rlx the ONNX Runtime sessions that are created from now on, here and in child
    processes. It may be called before or after `import onnxruntime`, and more than once."""
    # A wrong variable shows now, and not in the middle of the program.
    _settings.compile_options({}, 0)
    _settings.wants_fallback({})
    _settings.wants_background()
    _settings.wants_summary()
    folders = [each for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each != _SITE]
    os.environ["PYTHONPATH"] = os.pathsep.join([_SITE, *(folders if folders != [""] else [])])
    if _finder in sys.meta_path:
        return
    sys.meta_path.insert(0, _finder)
    if module := sys.modules.get(_PACKAGE):
        _patch(module)
