"""A language model's session with its KV cache, which each step updates in place."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rlx._binding import PAST_LENGTH
from rlx._dtypes import to_dtype
from rlx._errors import InvalidError, UnsupportedError
from rlx._native import Port, Session
from rlx._settings import compile_options
from rlx._values import Array

_PAST, _PRESENT = "past_key_values", "present"
# Longer prompts go in parts, whose tensors stay in the processor's caches.
_TOKENS_AT_ONCE = 256


def read_json(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    try:
        found = json.loads(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise InvalidError(f"cannot read {str(path)!r}: {error}") from error
    if not isinstance(found, dict):
        raise InvalidError(f"{str(path)!r} holds no JSON object")
    return found


def _find_model(folder: Path, named: str | None) -> Path:
    for path in (folder / (named or "model.onnx"), folder / "onnx/model.onnx"):
        if path.is_file():
            return path
    if len(found := list(folder.glob("*.onnx"))) == 1:
        return found[0]
    raise InvalidError(f"{str(folder)!r} has no {named or 'model.onnx'}")


class Decoder:
    """For a folder of onnxruntime-genai's builder, or of optimum. Any thread may use it."""

    def __init__(
        self, folder: Path, threads: int = 0, *, half: bool = False, last_only: bool = True
    ) -> None:
        self.config = read_json(folder / "genai_config.json").get("model", {})
        self.export = read_json(folder / "config.json")
        path = _find_model(folder, self.config.get("decoder", {}).get("filename"))
        self.session = Session(
            path, {}, 2, ort=False, decoding=(True, half, last_only), **compile_options({}, threads)
        )
        self.inputs = {port.name: port for port in self.session._inputs if not port.has_default}
        self.caches = [port for name, port in self.inputs.items() if name.startswith(_PAST)]
        known = {"input_ids", "attention_mask", "position_ids", PAST_LENGTH}
        if others := self.inputs.keys() - known - {port.name for port in self.caches}:
            raise UnsupportedError(f"{path} needs inputs besides text: {', '.join(sorted(others))}")
        if not self.caches or "input_ids" not in self.inputs:
            raise UnsupportedError(f"{path} lacks input_ids or a KV cache; export it with its past")

    def context_length(self) -> int | None:
        keys = ("context_length", "max_position_embeddings", "n_positions")
        return next(filter(None, map((self.export | self.config).get, keys)), None)

    def cache_shape(self, port: Port, batch: int, capacity: int) -> list[int]:
        decoder = self.config.get("decoder", {})
        _, heads, length, size = port.shape
        if "sliding" in str(length):
            capacity = decoder["sliding_window"]["window_size"]
        size = size if isinstance(size, int) else decoder.get("head_size")
        if not isinstance(heads, int) or not isinstance(size, int):
            raise UnsupportedError(f"nothing tells the shape of {port.name!r}: {port.shape}")
        return [batch, heads, capacity, size]


class Context:
    """The tokens that a batch has seen so far, up to `capacity` of them."""

    def __init__(self, decoder: Decoder, capacity: int, batch: int = 1) -> None:
        self.decoder, self.length = decoder, 0
        self.mask = np.zeros((batch, capacity), np.int64)
        self.feed: dict[str, Array] = {}
        self.targets: dict[str, Array | None] = {"logits": None}
        for port in decoder.caches:
            cache = np.zeros(
                decoder.cache_shape(port, batch, capacity), to_dtype(port.element_type)
            )
            self.feed[port.name] = self.targets[port.name.replace(_PAST, _PRESENT)] = cache

    def step(self, tokens: Array, mask: Array | int = 1) -> Array:
        """The logits after `tokens`, which are [batch, count]. `mask` is 0 at padding."""
        start, end = self.length, self.length + tokens.shape[1]
        if end > self.mask.shape[1]:
            raise InvalidError(f"the context holds only {self.mask.shape[1]} tokens")
        self.mask[:, start:end] = mask
        given = {"input_ids": tokens, "attention_mask": self.mask[:, :end]}
        given[PAST_LENGTH] = np.empty((start, 0))
        if "position_ids" in self.decoder.inputs:
            given["position_ids"] = np.maximum(self.mask[:, :end].cumsum(1)[:, start:] - 1, 0)
        for name in given.keys() & self.decoder.inputs.keys():
            dtype = to_dtype(self.decoder.inputs[name].element_type)
            self.feed[name] = np.asarray(given[name], dtype)
        logits = self.decoder.session._run_into(self.targets, self.feed, None)[0]
        self.length = end
        return logits

    def read(self, tokens: Sequence[int]) -> Array:
        """The logits after the last token of one text."""
        for first in range(0, len(tokens), _TOKENS_AT_ONCE):
            logits = self.step(np.array([tokens[first : first + _TOKENS_AT_ONCE]]))
        last: Array = logits[0, -1]
        return last
