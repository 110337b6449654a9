"""All that it takes to open a session's model again, later or in another process."""

import os
import re
import time
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rlx import _settings
from rlx._errors import UnsupportedError

# A small file is read at once: it could be replaced within one tick of its clock.
_MAX_COPIED_BYTES = 1 << 20
# The clock that files' times come from.
_CLOCK_REALTIME_COARSE = 5
# Comes before the name of a file of external data, with its length.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")

Call = tuple[str, tuple[Any, ...]]
WEIGHT_CALLS = (
    "add_initializer",
    "add_external_initializers",
    "add_external_initializers_from_files_in_memory",
)
OTHER_CALLS = (
    "add_session_config_entry",
    "add_free_dimension_override_by_name",
    "add_free_dimension_override_by_denotation",
    "register_custom_ops_library",
)
# What has been done to each SessionOptions, which will not tell.
calls_on: weakref.WeakKeyDictionary[Any, list[Call]] = weakref.WeakKeyDictionary()


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


class ModelFile:
    """Stays open, as programs delete or replace a model once they have loaded it."""

    def __init__(self, path: str | Path) -> None:
        self.descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self.stamp = _stamp(os.fstat(self.descriptor))

    def __del__(self) -> None:
        if hasattr(self, "stamp") and self._is_intact():
            os.close(self.descriptor)

    def _is_intact(self, stat: Any = os.fstat) -> bool:
        try:
            return _stamp(stat(self.descriptor))[:2] == self.stamp[:2]
        except OSError:
            return False

    def read(self) -> bytes:
        if self._is_intact():
            with Path(f"/proc/self/fd/{self.descriptor}").open("rb") as file:
                content = file.read()
                if _stamp(os.fstat(file.fileno())) == self.stamp:
                    return content
        raise UnsupportedError("its file has changed since the session was created")


class Recipe:
    def __init__(self, model: str | bytes, options: Any, given_options: Any) -> None:
        """`options` are the session's own copy of `given_options`."""
        self.calls = list(calls_on.get(given_options, ())) if given_options is not None else []
        entries = {
            each[0]: each[1] for name, each in self.calls if name == "add_session_config_entry"
        }
        self.compiling = _settings.compile_options(entries, max(options.intra_op_num_threads, 0))
        self.ort_threads: int = options.intra_op_num_threads
        self.ort_level = int(options.graph_optimization_level)
        self.keeps_memory: bool = options.enable_cpu_mem_arena
        self.created_ns = time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)
        self.path = Path(model).absolute() if isinstance(model, str) else None
        self.content: bytes | ModelFile
        if isinstance(model, bytes):
            self.content, self.folder = model, entries.get(_settings.DATA_FOLDER, "")
            self.is_small = len(model) <= _MAX_COPIED_BYTES
            return
        if not Path(model).is_file():
            raise UnsupportedError("it came through a pipe, which cannot be read again")
        self.content = file = ModelFile(model)
        self.stamp, self.folder = file.stamp, str(Path(model).absolute().parent)
        self.is_small = os.fstat(file.descriptor).st_size <= _MAX_COPIED_BYTES
        if self.is_small:
            self.content = file.read()

    def has_called(self, *methods: str) -> bool:
        return any(method in methods for method, _ in self.calls)

    def _read_with_initializers(self) -> bytes:
        from rlx._native import replacing_initializers

        given = {}
        for method, arguments in self.calls:
            if method == "add_initializer":
                given[arguments[0]] = arguments[1]
            elif method == "add_external_initializers":
                given.update(zip(*arguments, strict=True))
        model = self._read()
        values = {name: (each.numpy(), each.element_type()) for name, each in given.items()}
        return model + replacing_initializers(model, values) if values else model

    def _read(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.read()

    def _check_unchanged(self, data_files: Iterable[Path]) -> None:
        for path in data_files:
            if path.exists() and path.stat().st_ctime_ns > self.created_ns:
                raise UnsupportedError(f"{path} has changed since the session was created")

    def open_on_rlx(self, *, cached_only: bool, is_late: bool) -> Any:
        """`is_late` says that the program has run on since it created its session."""
        from rlx._native import Session

        session = Session(
            self._read_with_initializers(),
            dims={},
            level=2,
            ort=False,
            data_folder=self.folder,
            keep_memory=self.keeps_memory,
            cached_only=cached_only,
            **self.compiling,
        )
        if is_late:
            self._check_unchanged(session._data_files.values())
        return session

    def open_split(self) -> Any:
        import onnxruntime

        from rlx._ort import SPINNING, open_with_provider

        if self.has_called("add_initializer"):
            raise UnsupportedError("a provider is not shown the initializers that a program adds")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.ort_threads
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel(self.ort_level)
        options.enable_cpu_mem_arena = self.keeps_memory
        # The program's own session has given any warnings.
        options.log_severity_level = 4
        for method, arguments in self.calls:
            if arguments[0] != SPINNING:
                getattr(options, method)(*arguments)
        # Given the path, ONNX Runtime follows the same links to external data as it did at first.
        content = self._read()
        locations = {
            content[found.end() : found.end() + found[1][0]]
            for found in _LOCATION.finditer(content)
        }
        is_there = self.path and self.path.exists() and _stamp(self.path.stat()) == self.stamp
        if locations and self.path and not is_there:
            raise UnsupportedError("its file has changed since the session was created")
        model = str(self.path) if locations and self.path else content
        session = open_with_provider(model, options, self.compiling)
        self._check_unchanged(Path(self.folder, os.fsdecode(each)) for each in locations)
        return session
