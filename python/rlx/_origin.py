"""Where a session's model came from, so that a pickle can hold the model."""

import contextlib
import os
import tempfile
from pathlib import Path

from rlx._errors import InvalidError, UnsupportedError
from rlx._native import Graph

# The key that each tensor in an external file has, as protobuf writes it.
_EXTERNAL_DATA = b"\x0a\x08location\x12"


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_size, status.st_mtime_ns) if path.is_file() else None


def _bytecode(graph: Graph) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.rlx")
        graph.save(path)
        return path.read_bytes()


class Origin:
    """Of a file it keeps only the path, as a copy would double the session's memory."""

    def __init__(self, model: str | bytes | os.PathLike[str] | Graph) -> None:
        self._model: Path | bytes | Graph
        if isinstance(model, str | os.PathLike):
            self._model = Path(os.fsdecode(model)).absolute()
            self._stamp = _stamp(self._model)
        else:
            self._model = model

    def export(self, as_onnx: bool) -> bytes | str:
        """The model with its weights, or its path if no bytes can stand for it."""
        if isinstance(self._model, bytes):
            return self._model
        if isinstance(self._model, Graph):
            return _bytecode(self._model)
        if self._stamp is None or self._stamp != _stamp(self._model):
            raise InvalidError(
                f"cannot pickle the session: {str(self._model)!r} has changed or gone since it "
                "was read; a session that is made from bytes needs no file"
            )
        if self._model.suffix.lower() == ".onnx":
            content = self._model.read_bytes()
            if _EXTERNAL_DATA not in content:
                return content
        if not as_onnx:
            # The importer may need pinned sizes, which only a session gives it.
            with contextlib.suppress(UnsupportedError):
                return _bytecode(Graph.load(self._model))
        return str(self._model)
