"""InferenceSession. Its `run` is inherited from C++."""

import copy
import os
import threading
import time
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from rlx._binding import PAST_LENGTH, IOBinding
from rlx._delegate import Delegate
from rlx._dtypes import number_of
from rlx._errors import InvalidError, UnsupportedError
from rlx._native import Graph, Port, Session, is_on, replacing_initializers
from rlx._options import GraphOptimizationLevel, RunOptions, SessionOptions
from rlx._origin import Origin, unpacked
from rlx._ort import load_onnxruntime, package_folder
from rlx._providers import VULKAN, ProviderOptions, Providers, choose_device, describe_providers
from rlx._settings import DATA_FOLDER, session_options, wants_fallback
from rlx._values import Array, OrtValue

Model = str | bytes | os.PathLike[str] | Graph

# What ONNX Runtime reports for a model without a version.
_NO_VERSION = 2**63 - 1
# What a pickle leaves out of the attributes.
_OWN = {"_options", "_first_options", "_origin", "_delegate", "_finish_profile", "_created_ns"}
_OWN |= {"_model_path", "_model_bytes", "run", "_run_into", "_arguments", "_in_place"}
_OWN |= {"_device"}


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


def _node_args(theirs: Iterable[Any]) -> list[NodeArg]:
    return [NodeArg(each.name, each.type, each.shape) for each in theirs]


def _check_options(options: SessionOptions) -> None:
    if options.intra_op_num_threads < 0:
        raise InvalidError(f"intra_op_num_threads is negative: {options.intra_op_num_threads}")
    if options.optimized_model_filepath:
        message = "rlx ignores SessionOptions.optimized_model_filepath, and writes no file"
        warnings.warn(message, stacklevel=4)


def _with_folder(options: SessionOptions, folder: str) -> SessionOptions:
    changed = copy.deepcopy(options)
    changed.add_session_config_entry(DATA_FOLDER, folder)
    return changed


def _with_initializers(model: Model, options: SessionOptions) -> tuple[bytes, SessionOptions]:
    """The model with the options' initializers in it, and options without them."""
    if isinstance(model, Graph):
        raise UnsupportedError("only an ONNX model has initializers to replace")
    if not isinstance(model, bytes):
        options = _with_folder(options, str(Path(model).absolute().parent))
        try:
            model = Path(model).read_bytes()
        except OSError as error:
            raise InvalidError(f"cannot read {os.fspath(model)!r}: {error.strerror}") from error
    values = {name: (each, number_of(each.dtype)) for name, each in options._initializers.items()}
    options = copy.copy(options)
    options._initializers = {}
    return model + replacing_initializers(model, values), options


class InferenceSession(Session):
    """A model compiled for this CPU, or a GPU. Any number of threads may run it at once."""

    # If it has one, the base class is not initialized.
    _delegate: Delegate | None = None
    _finish_profile: Callable[[], str | None] | None = None

    def __init__(
        self,
        path_or_bytes: Model,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: Any,
    ) -> None:
        """`kwargs` steer ONNX Runtime's own optimizers and fallback, and have no effect."""
        self._device = choose_device(providers, provider_options)
        self._created_ns = time.time_ns()
        model = path_or_bytes
        self._model_path = os.fspath(model) if isinstance(model, str | os.PathLike) else None
        self._model_bytes = model if isinstance(model, bytes) else None
        self._options = options = sess_options or SessionOptions()
        if not isinstance(options, SessionOptions):
            # ONNX Runtime's do not tell all that they hold, such as replaced weights.
            raise TypeError(
                f"sess_options should be rlx.SessionOptions, found {type(options)}; after "
                "rlx.install(), ONNX Runtime's own classes run on rlx"
            )
        if options._initializers:
            model, options = _with_initializers(model, options)
        self._origin = Origin(model)
        # The caller may go on to change its options, for another session.
        self._first_options = copy.deepcopy(options)
        falls_back = wants_fallback(options._entries)
        try:
            self._compile(model, options, falls_back)
        except UnsupportedError as refusal:
            if not falls_back or isinstance(model, Graph) or not package_folder():
                raise
            if self._device != "cpu":
                # This raises if the device is what is missing.
                is_on(self._device, 0)
                self._device = "cpu"
            try:
                self._delegate = delegate = Delegate(model, options)
            except UnsupportedError:
                raise refusal from None
            vars(self).update(run=delegate.run, _run_into=delegate.run_into)
            how = "but for the parts that rlx can compile" if delegate.is_split else "whole"
            reason = str(refusal).partition("\nand the fallback failed")[0]
            warnings.warn(f"the model runs in ONNX Runtime, {how}: {reason}", stacklevel=2)

    def _compile(self, model: Model, options: SessionOptions, falls_back: bool) -> None:
        _check_options(options)
        if falls_back:
            load_onnxruntime()
        plain = options.graph_optimization_level == GraphOptimizationLevel.ORT_DISABLE_ALL
        self._arguments: dict[str, Any] = {
            "dims": dict(options._dims),
            "level": 0 if plain else 2,
            "data_folder": options._entries.get(DATA_FOLDER, ""),
            "keep_memory": options.enable_cpu_mem_arena,
            "device": self._device,
            **session_options(options._entries, options.intra_op_num_threads),
        }
        self._in_place: dict[bool, tuple[Session, bool]] = {}
        super().__init__(model, ort=falls_back, **self._arguments)
        if options.enable_profiling:
            from rlx._profiling import Profiler

            profiler = Profiler(options.profile_file_prefix, self._created_ns, self._start_trace())
            # As in ONNX Runtime, a session that ends first writes its profile then.
            self._finish_profile = weakref.finalize(self, profiler.write)
        self._origin.note_data_files(self._data_files)
        # One SessionOptions often serves several models, so an unknown name is no error.
        for name in sorted(options._dims.keys() - self._pinned):
            warnings.warn(f"the model has no dimension {name!r} to pin", stacklevel=3)
        for notice in self._notices():
            warnings.warn(notice, stacklevel=3)

    def _reopen(self, **changes: Any) -> Session:
        with self._origin.reopened() as (model, folder):
            arguments = self._arguments | changes
            arguments["data_folder"] = folder or arguments["data_folder"]
            return Session(model, ort=False, **arguments)

    def _with_caches(self, *, half: bool) -> tuple[Session, bool]:
        """The model compiled for IOBinding.bind_cache, and whether it must be told the length."""
        if self._delegate:
            raise UnsupportedError("a model that runs in ONNX Runtime cannot have a cache bound")
        if half not in self._in_place:
            session = self._reopen(decoding=(True, half, False))
            self._in_place[half] = session, PAST_LENGTH in (port.name for port in session._inputs)
        return self._in_place[half]

    # Pickles are stored, so their state is plain data that each later release must read.
    def __getstate__(self) -> dict[str, Any]:
        options = self._first_options
        return {
            "model": self._origin.export(),
            "data": self._origin.export_data(),
            "options": asdict(options),
            **(
                {}
                if self._device == "cpu"
                else {"vulkan": describe_providers(self._device)[VULKAN]}
            ),
            "attributes": {key: value for key, value in vars(self).items() if key not in _OWN},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        options = SessionOptions()
        for key, value in state["options"].items():
            setattr(options, key, value)
        providers = [(VULKAN, state["vulkan"])] if "vulkan" in state else None
        if data := state.get("data"):
            with unpacked(data) as folder:
                InferenceSession.__init__(
                    self, state["model"], _with_folder(options, folder), providers
                )
            self._options, self._first_options = options, copy.deepcopy(options)
            self._origin.keep_data(data)
        else:
            InferenceSession.__init__(self, state["model"], options, providers)
        vars(self).update(state["attributes"])

    def _describe(self, arguments: Iterable[tuple[str, Port]]) -> list[NodeArg]:
        # These are the importer's symbols for the sizes that the file leaves unnamed.
        unnamed = {f"{p.name}_dim{axis}" for p in self._inputs for axis in range(len(p.shape))}
        return [
            NodeArg(port.name, kind, [None if size in unnamed else size for size in port.shape])
            for kind, port in arguments
        ]

    def get_inputs(self) -> list[NodeArg]:
        if self._delegate:
            return _node_args(self._delegate.session.get_inputs())
        return self._describe(each for each in self._input_arguments if not each[1].has_default)

    def get_overridable_initializers(self) -> list[NodeArg]:
        if self._delegate:
            return _node_args(self._delegate.session.get_overridable_initializers())
        return self._describe(each for each in self._input_arguments if each[1].has_default)

    def get_outputs(self) -> list[NodeArg]:
        if self._delegate:
            return _node_args(self._delegate.session.get_outputs())
        return self._describe(self._output_arguments)

    def get_modelmeta(self) -> ModelMetadata:
        if self._delegate:
            theirs = self._delegate.session.get_modelmeta()
            return ModelMetadata(*(getattr(theirs, each.name) for each in fields(ModelMetadata)))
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

    def end_profiling(self) -> str:
        """Writes the profile, and returns its file's name. That is "" if none is being taken."""
        if self._delegate:
            return str(self._delegate.session.end_profiling())
        return (self._finish_profile and self._finish_profile()) or ""

    def get_profiling_start_time_ns(self) -> int:
        return self._created_ns if self._options.enable_profiling else 0

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return list(describe_providers(self._device))

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return describe_providers(self._device)

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Compiles the model anew if that changes the device."""
        device = choose_device(providers, provider_options)
        if device == self._device:
            return
        if self._delegate:
            raise UnsupportedError("a model that runs in ONNX Runtime cannot move to a GPU")
        session = self._reopen(device=device)
        for notice in session._notices():
            warnings.warn(notice, stacklevel=2)
        vars(self).update(run=session.run, _run_into=session._run_into)
        self._device = self._arguments["device"] = device
        self._in_place = {}

    def disable_fallback(self) -> None:
        """Has no effect: there is no other provider to fall back to."""

    def enable_fallback(self) -> None:
        """Has no effect: there is no other provider to fall back to."""

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self, run_options, self._device)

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
