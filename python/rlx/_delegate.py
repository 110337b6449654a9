"""A session of the `onnxruntime` package, for what only that can take: values other than tensors
of numbers, and custom ops."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from rlx._errors import Error, InvalidError, UnsupportedError
from rlx._options import GraphOptimizationLevel, RunOptions, SessionOptions
from rlx._ort import SPINNING, open_with_provider
from rlx._settings import compile_options
from rlx._values import OrtValue


@contextlib.contextmanager
def _raising(kind: type[Error]) -> Iterator[None]:
    """ONNX Runtime's exceptions have no common base."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise kind(f"ONNX Runtime says: {error}") from error


def _translated(options: SessionOptions) -> Any:
    import onnxruntime

    theirs = onnxruntime.SessionOptions()
    theirs.intra_op_num_threads = options.intra_op_num_threads
    theirs.enable_cpu_mem_arena = options.enable_cpu_mem_arena
    theirs.enable_profiling = options.enable_profiling
    theirs.profile_file_prefix = options.profile_file_prefix
    if options.graph_optimization_level == GraphOptimizationLevel.ORT_DISABLE_ALL:
        theirs.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    for key in options._entries.keys() - {SPINNING}:
        theirs.add_session_config_entry(key, options._entries[key])
    for name, size in options._dims.items():
        theirs.add_free_dimension_override_by_name(name, size)
    for library in options._libraries:
        theirs.register_custom_ops_library(library)
    return theirs


class Delegate:
    def __init__(self, model: str | bytes | os.PathLike[str], options: SessionOptions) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        source = model if isinstance(model, bytes) else os.fspath(model)
        compiling = compile_options(options._entries, options.intra_op_num_threads)
        with _raising(UnsupportedError):
            try:
                self.session = open_with_provider(source, _translated(options), compiling)
                self.is_split = True
            except Exception:
                theirs = _translated(options)
                self.session = onnxruntime.InferenceSession(source, theirs, rlx_own=True)
                self.is_split = False

    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: Any = None,
    ) -> list[Any]:
        if isinstance(run_options, RunOptions):
            if run_options.terminate:
                raise InvalidError("the run was stopped, as RunOptions.terminate is set")
            run_options = None
        feed = {k: v.numpy() if isinstance(v, OrtValue) else v for k, v in input_feed.items()}
        with _raising(InvalidError):
            return list(self.session.run(list(output_names or ()), feed, run_options))

    def run_into(
        self, targets: dict[str, Any], input_feed: Mapping[str, Any], run_options: Any
    ) -> list[Any]:
        results = self.run(targets, input_feed, run_options)
        for index, (name, target) in enumerate(targets.items()):
            if target is None:
                continue
            result = np.asarray(results[index])
            if (result.shape, result.dtype) != (target.shape, target.dtype):
                raise InvalidError(f"output {name!r} needs {result.dtype} of {result.shape}")
            target[...] = result
            results[index] = target
        return results
