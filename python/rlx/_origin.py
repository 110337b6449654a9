"""Where a session's model came from, so that a pickle can hold the model."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from rlx._errors import InvalidError
from rlx._native import Graph

# The key that each tensor in an external file has, as protobuf writes it.
_EXTERNAL_DATA = b"\x0a\x08location\x12"


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_size, status.st_mtime_ns) if path.is_file() else None


def _scratch_folder() -> contextlib.AbstractContextManager[str]:
    # Only pickles need this, and it would take a tenth of the package's import.
    import tempfile

    return tempfile.TemporaryDirectory()


def _bytecode(graph: Graph) -> bytes:
    with _scratch_folder() as folder:
        path = Path(folder, "model.rlx")
        graph.save(path)
        return path.read_bytes()


def _read(path: Path, stamp: tuple[int, int] | None) -> bytes:
    if stamp is None or stamp != _stamp(path):
        raise InvalidError(
            f"cannot pickle the session: {str(path)!r} has changed or gone since it "
            "was read; a session that is made from bytes needs no file"
        )
    return path.read_bytes()


@contextlib.contextmanager
def unpacked(data: Mapping[str, bytes]) -> Iterator[str]:
    """A folder with these files of external data. A session outlives their removal."""
    with _scratch_folder() as folder:
        for location, content in data.items():
            path = Path(folder, location)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        yield folder


class Origin:
    """Of a file it keeps only the path, as a copy would double the session's memory."""

    def __init__(self, model: str | bytes | os.PathLike[str] | Graph) -> None:
        self._model: Path | bytes | Graph
        if isinstance(model, str | os.PathLike):
            self._model = Path(os.fsdecode(model)).absolute()
            self._stamp = _stamp(self._model)
        else:
            self._model = model
        self._data_files: dict[str, tuple[Path, tuple[int, int] | None]] = {}
        self._data: dict[str, bytes] = {}

    def note_data_files(self, paths: Mapping[str, Path]) -> None:
        self._data_files = {name: (path.absolute(), _stamp(path)) for name, path in paths.items()}

    def keep_data(self, data: dict[str, bytes]) -> None:
        self._data_files, self._data = {}, data

    @contextlib.contextmanager
    def reopened(self) -> Iterator[tuple[Path | bytes | Graph, str]]:
        """The model as it was, and the folder of its external data if that has moved."""
        files = [(self._model, self._stamp)] if isinstance(self._model, Path) else []
        for path, stamp in (*files, *self._data_files.values()):
            if stamp is None or stamp != _stamp(path):
                raise InvalidError(f"{str(path)!r} has changed or gone since it was read")
        with unpacked(self._data) if self._data else contextlib.nullcontext("") as folder:
            yield self._model, folder

    def export_data(self) -> dict[str, bytes]:
        """The external data, by the names that the model has for its files."""
        return self._data | {name: _read(*file) for name, file in self._data_files.items()}

    def export(self) -> bytes | str:
        """The model, or its path if it names external data that only the fallback has read."""
        if isinstance(self._model, bytes):
            return self._model
        if isinstance(self._model, Graph):
            return _bytecode(self._model)
        content = _read(self._model, self._stamp)
        if self._model.suffix.lower() == ".json" or content.lstrip()[:1] in (b"[", b"{"):
            return _bytecode(Graph.load(self._model))
        return str(self._model) if _EXTERNAL_DATA in content and not self._data_files else content
