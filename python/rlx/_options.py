"""ONNX Runtime's option classes. docs/python.md says which fields have an effect."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from enum import IntEnum
from typing import Any, Self

from rlx._errors import InvalidError


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


# With slots, a misspelt field is an error.
@dataclass(slots=True, kw_only=True)
class _Options:
    logid: str = ""
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidError(f"{type(self).__name__} has no entry {key!r}")
        return self._entries[key]


@dataclass(slots=True, kw_only=True)
class SessionOptions(_Options):
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    intra_op_num_threads: int = 0
    enable_cpu_mem_arena: bool = True

    enable_profiling: bool = False
    optimized_model_filepath: str = ""

    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    inter_op_num_threads: int = 0
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _dims: dict[str, int] = field(default_factory=dict, init=False, repr=False)
    _libraries: list[str] = field(default_factory=list, init=False, repr=False)
    _initializers: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def add_initializer(self, name: str, value: Any, /) -> None:
        """An OrtValue that replaces the model's initializer of this name, if it has one."""
        if name in self._initializers:
            raise InvalidError(f"the initializer {name!r} has been added already")
        self._initializers[name] = value.numpy()

    def add_external_initializers(self, names: Sequence[str], values: Sequence[Any], /) -> None:
        if len(names) != len(values):
            raise InvalidError("names and values must have the same length")
        for name, value in zip(names, values, strict=True):
            self.add_initializer(name, value)

    def register_custom_ops_library(self, path: str | os.PathLike[str], /) -> None:
        """Only the fallback can use its ops."""
        self._libraries.append(os.fspath(path))

    def add_free_dimension_override_by_name(self, name: str, value: int, /) -> None:
        """Pins a symbol: the code is compiled for this value and takes no other."""
        self._dims[name] = value

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str, /) -> str:
        return self._entry(key)


class _Stoppable(_Options):
    __slots__ = ("_stop",)
    # Mirrors `terminate` for a run, which reads it without the GIL.
    _stop: bytearray

    def __new__(cls, **_: object) -> Self:
        options = object.__new__(cls)
        object.__setattr__(options, "_stop", bytearray(1))
        return options


@dataclass(slots=True, kw_only=True)
class RunOptions(_Stoppable):
    terminate: bool = False
    only_execute_path_to_fetches: bool = False

    def __setattr__(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)
        if name == "terminate":
            self._stop[0] = bool(value)

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        """Leaves out `_stop`, which a copy must not share."""
        return None, {each.name: getattr(self, each.name) for each in fields(self)}

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str, /) -> str:
        return self._entry(key)
