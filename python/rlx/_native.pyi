import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, final

from numpy.typing import NDArray

from rlx._options import RunOptions

version: str
# ONNX's number and name, and NumPy's type.
element_types: list[tuple[int, str, str]]

def set_seed(seed: int, /) -> None:
    """Makes the random numbers repeatable of each session that is created from now on."""

@final
class Port:
    """An input or output of a graph."""

    @property
    def name(self) -> str: ...
    @property
    def element_type(self) -> int:
        """A number of `onnx.TensorProto.DataType`."""

    @property
    def shape(self) -> list[int | str]: ...
    @property
    def symbols(self) -> set[str]: ...
    @property
    def has_default(self) -> bool: ...

@final
class Graph:
    """A model in the rlx dialect. It never changes; `str` gives its IR text."""

    @staticmethod
    def load(
        source: str | os.PathLike[str] | bytes,
        *,
        weights: str | os.PathLike[str] | None = None,
        outputs: Sequence[int] = (),
    ) -> Graph:
        """Reads ONNX, a saved form or Burn's operations, from a file or from bytes.

        `weights` is the safetensors file of a JSON model, if it is not the one beside it.
        `outputs` are the ids of the tensors that a Burn stream is to give.
        """

    def save(self, path: str | os.PathLike[str], *, with_weights: bool = True) -> None:
        """Writes .rlx, .json with its .safetensors, or else IR text."""

    def hash(self) -> str:
        """The structural hash, as `rlx hash` prints it."""

    @property
    def inputs(self) -> list[Port]: ...
    @property
    def outputs(self) -> list[Port]: ...
    @property
    def metadata(self) -> dict[str, str]: ...
    def run_passes(self, pipeline: str) -> Graph:
        """A copy, after passes in MLIR's pipeline syntax."""

    def optimize(self, level: int = 2) -> Graph:
        """A copy, after the portable passes."""

    def pin(self, dims: Mapping[str, int]) -> Graph:
        """A copy, with values in place of these symbols."""

def replacing_initializers(model: bytes, values: dict[str, tuple[NDArray[Any], int]]) -> bytes:
    """What to append to the model. Each array has the number of its ONNX type."""

def allocate_on(device: str, element_type: int, shape: Sequence[int], /) -> NDArray[Any]:
    """An array that stands for memory on a GPU."""

def is_on(device: str, address: int, /) -> bool: ...
def read_from(device: str, to: int, source: int, size: int, /) -> None: ...
def write_to(device: str, to: int, source: int, size: int, /) -> None: ...

@final
class Trace:
    def close(self) -> list[tuple[str, str, int, int, int]]:
        """The node, ops, start, end and thread of each kernel. A whole run has no ops."""

class Session:
    def __init__(
        self,
        model: str | os.PathLike[str] | bytes | Graph,
        dims: Mapping[str, int],
        level: int,
        threads: int,
        winograd: bool,
        bf16: bool,
        cache: bool,
        ort: bool,
        data_folder: str = "",
        keep_memory: bool = True,
        cached_only: bool = False,
        decoding: tuple[bool, bool, bool] = ...,
        f16: bool = False,
        device: str = "cpu",
    ) -> None:
        """Pins those of `dims` that the model has. `decoding` is as in Decoding.h."""

    @property
    def _inputs(self) -> list[Port]: ...
    @property
    def _input_arguments(self) -> list[tuple[str, Port]]: ...
    @property
    def _output_arguments(self) -> list[tuple[str, Port]]: ...
    @property
    def _metadata(self) -> dict[str, str]: ...
    @property
    def _pinned(self) -> set[str]: ...
    @property
    def _data_files(self) -> dict[str, Path]: ...
    def _set_cached_only(self, value: bool, /) -> None: ...
    def _start_trace(self) -> Trace: ...
    def _submissions(self) -> tuple[int, int]: ...
    def _notices(self) -> list[str]: ...
    def run(
        self,
        output_names: Iterable[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[NDArray[Any]]:
        """Returns the named outputs, or all of them for None."""

    def _run_into(
        self,
        targets: Mapping[str, NDArray[Any] | bool | None],
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None,
    ) -> list[NDArray[Any]]: ...
