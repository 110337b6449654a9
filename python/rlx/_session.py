"""InferenceSession. Its `run` is inherited from C++."""

import copy
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from rlx._binding import IOBinding
from rlx._dtypes import TYPE_NAMES
from rlx._errors import InvalidError
from rlx._native import Graph, Port, Session
from rlx._options import GraphOptimizationLevel, RunOptions, SessionOptions
from rlx._origin import Origin, unpacked
from rlx._ort import load_onnxruntime
from rlx._providers import CPU, ProviderOptions, Providers, check_providers
from rlx._values import Array, OrtValue

# What ONNX Runtime reports for a model without a version.
_NO_VERSION = 2**63 - 1
_DATA_FOLDER = "session.model_external_initializers_file_folder_path"


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def _check_options(options: SessionOptions) -> None:
    if options.intra_op_num_threads < 0:
        raise InvalidError(f"intra_op_num_threads is negative: {options.intra_op_num_threads}")
    for field in ("enable_profiling", "optimized_model_filepath"):
        if getattr(options, field):
            warnings.warn(f"rlx ignores SessionOptions.{field}, and writes no file", stacklevel=3)


def _choice(options: SessionOptions, key: str, default: str, other: str) -> str:
    value = options._entries.get(key, default)
    if value not in (default, other):
        raise InvalidError(f"the entry {key!r} should be {other!r} or {default!r}, found {value!r}")
    return value


def _with_folder(options: SessionOptions, folder: str) -> SessionOptions:
    changed = copy.deepcopy(options)
    changed.add_session_config_entry(_DATA_FOLDER, folder)
    return changed


class InferenceSession(Session):
    """A model compiled for this CPU. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str] | Graph,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: Any,
    ) -> None:
        """`kwargs` steer ONNX Runtime's own optimizers and fallback, and have no effect."""
        check_providers(providers, provider_options)
        self._options = options = sess_options or SessionOptions()
        if not isinstance(options, SessionOptions):
            raise TypeError(f"sess_options should be rlx.SessionOptions, found {type(options)}")
        _check_options(options)
        self._origin = Origin(path_or_bytes)
        # The caller may go on to change its options, for another session.
        self._first_options = copy.deepcopy(options)
        ort = _choice(options, "rlx.fallback", "none", "ort") == "ort"
        if ort:
            load_onnxruntime()
        plain = options.graph_optimization_level == GraphOptimizationLevel.ORT_DISABLE_ALL
        super().__init__(
            path_or_bytes,
            dims=options._dims,
            level=0 if plain else 2,
            threads=options.intra_op_num_threads,
            winograd=_choice(options, "rlx.winograd", "1", "0") == "1",
            bf16=_choice(options, "rlx.precision", "f32", "bf16") == "bf16",
            cache=_choice(options, "rlx.cache", "1", "0") == "1",
            ort=ort,
            data_folder=options._entries.get(_DATA_FOLDER, ""),
            keep_memory=options.enable_cpu_mem_arena,
        )
        self._origin.note_data_files(self._data_files)
        # One SessionOptions often serves several models, so an unknown name is no error.
        for name in sorted(options._dims.keys() - self._pinned):
            warnings.warn(f"the model has no dimension {name!r} to pin", stacklevel=2)
        for notice in self._notices():
            warnings.warn(notice, stacklevel=2)

    # Pickles are stored, so their state is plain data that each later release must read.
    def __getstate__(self) -> dict[str, Any]:
        own = ("_options", "_first_options", "_origin")
        options = self._first_options
        return {
            "model": self._origin.export(),
            "data": self._origin.export_data(),
            "options": asdict(options),
            "attributes": {key: value for key, value in vars(self).items() if key not in own},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        options = SessionOptions()
        for key, value in state["options"].items():
            setattr(options, key, value)
        if data := state.get("data"):
            with unpacked(data) as folder:
                InferenceSession.__init__(self, state["model"], _with_folder(options, folder))
            self._options, self._first_options = options, copy.deepcopy(options)
            self._origin.keep_data(data)
        else:
            InferenceSession.__init__(self, state["model"], options)
        vars(self).update(state["attributes"])

    def _describe(self, ports: Iterable[Port]) -> list[NodeArg]:
        # These are the importer's symbols for the sizes that the file leaves unnamed.
        unnamed = {f"{p.name}_dim{axis}" for p in self._inputs for axis in range(len(p.shape))}
        return [
            NodeArg(
                port.name,
                TYPE_NAMES[port.element_type],
                [None if size in unnamed else size for size in port.shape],
            )
            for port in ports
        ]

    def get_inputs(self) -> list[NodeArg]:
        return self._describe(port for port in self._inputs if not port.has_default)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self._describe(port for port in self._inputs if port.has_default)

    def get_outputs(self) -> list[NodeArg]:
        return self._describe(self._outputs)

    def get_modelmeta(self) -> ModelMetadata:
        entries = self._metadata
        texts = ("producer_name", "graph_name", "domain", "description", "graph_description")
        return ModelMetadata(
            **{key: entries.get(key, "") for key in texts},
            version=int(entries.get("version", _NO_VERSION)),
            custom_metadata_map={
                key.removeprefix("custom."): value
                for key, value in entries.items()
                if key.startswith("custom.")
            },
        )

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [CPU]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU: {}}

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        check_providers(providers, provider_options)

    def disable_fallback(self) -> None:
        """Has no effect: there is no other provider to fall back to."""

    def enable_fallback(self) -> None:
        """Has no effect: there is no other provider to fall back to."""

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self, run_options)

    def run_with_ort_values(
        self,
        output_names: Iterable[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return list(map(OrtValue, self.run(output_names, input_dict_ort_values, run_options)))

    def run_async(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Array], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls `callback(outputs, user_data, error)` on another thread; no error is ""."""
        feed = dict(input_feed)

        def work() -> None:
            try:
                outputs, message = self.run(output_names, feed, run_options), ""
            except Exception as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        threading.Thread(target=work).start()
