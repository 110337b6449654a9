"""Text from a language model's folder."""

import datetime
import functools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NoReturn

import numpy as np

from rlx._decoder import Context, Decoder, read_json
from rlx._errors import InvalidError, UnsupportedError
from rlx._values import Array

_MAX_CHARACTER_BYTES = 4
# What a part of a character decodes to.
_BROKEN = "\ufffd"

Messages = Sequence[Mapping[str, str]]


class _Text:
    """A model's tokenizer, chat template and stop tokens."""

    def __init__(self, folder: Path) -> None:
        try:
            import jinja2.sandbox
            import tokenizers
        except ImportError as error:
            raise UnsupportedError(f"{error}; install it with rlx[generate]") from error
        path = folder / "tokenizer.json"
        try:
            fields = json.loads(path.read_bytes()) | {"truncation": None, "padding": None}
            loaded: Any = tokenizers.Tokenizer.from_str(json.dumps(fields))
            # Before version 1, which transformers may still ask for, there is no such step.
            self.tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
        except Exception as error:
            raise InvalidError(f"cannot read {str(path)!r}: {error}") from error
        config = read_json(folder / "tokenizer_config.json")
        self.special = {
            name: token["content"] if isinstance(token, dict) else token
            for name, token in config.items()
            if name.endswith("_token") and isinstance(token, str | dict)
        }
        template, own_file = config.get("chat_template"), folder / "chat_template.jinja"
        if isinstance(template, list):
            template = {each["name"]: each["template"] for each in template}.get("default")
        self.template = own_file.read_text("utf-8-sig") if own_file.exists() else template
        # A template comes with a model, and must not reach the machine.
        self.jinja = jinja2.sandbox.ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )

        self.stops = {self.tokenizer.token_to_id(self.special.get("eos_token", ""))}
        files = ("genai_config.json", "generation_config.json", "config.json")
        for settings in (read_json(folder / name) for name in files):
            ends = settings.get("model", settings).get("eos_token_id")
            self.stops.update(ends if isinstance(ends, list) else [ends])

    def encode(self, prompt: str | Messages, *, chat: bool) -> list[int]:
        if isinstance(prompt, str) and not (chat and self.template):
            return list(self.tokenizer.encode(prompt).ids)
        if not self.template:
            raise InvalidError("the model has no chat template, so the prompt must be a string")

        def refuse(message: str) -> NoReturn:
            raise ValueError(message)

        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        try:
            text = self.jinja.from_string(self.template).render(
                messages=messages,
                add_generation_prompt=True,
                raise_exception=refuse,
                strftime_now=datetime.datetime.now().strftime,
                **self.special,
            )
        except Exception as error:
            raise InvalidError(f"the chat template fails: {error}") from error
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def stream(self, prompt: list[int], tokens: Iterator[int]) -> Iterator[str]:
        # A token's text may depend on the one before, and a character may take several.
        tails = (prompt[-count:] for count in range(1, _MAX_CHARACTER_BYTES + 1))
        window = next((tail for tail in tails if _BROKEN not in self.tokenizer.decode(tail)), [])
        shown, first_new = self.tokenizer.decode(window), len(window)
        for token in tokens:
            window.append(token)
            text = self.tokenizer.decode(window)
            if len(text) > len(shown) and not text.endswith(_BROKEN):
                yield text[len(shown) :]
                window = window[first_new:]
                shown, first_new = self.tokenizer.decode(window), len(window)
        if rest := self.tokenizer.decode(window)[len(shown) :]:
            yield rest


@functools.lru_cache(maxsize=1)
def _load(folder: Path, threads: int, half: bool, stamps: Any) -> tuple[Decoder, _Text]:
    """The turns of a chat share one session."""
    return Decoder(folder, threads, half=half), _Text(folder)


def _sample(
    logits: Array, temperature: float, top_k: int, top_p: float, random: np.random.Generator
) -> int:
    if temperature == 0:
        return int(logits.argmax())
    logits = logits.astype(np.float64)
    kept = np.arange(logits.size)
    if 0 < top_k < logits.size:
        kept = np.argpartition(logits, -top_k)[-top_k:]
    if top_p < 1:
        kept = kept[np.argsort(-logits[kept])]
    sums = np.exp((logits[kept] - logits.max()) / temperature).cumsum()
    total = sums[np.searchsorted(sums, top_p * sums[-1])]
    return int(kept[np.searchsorted(sums, random.random() * total, side="right")])


def generate(
    folder: str | os.PathLike[str],
    prompt: str | Messages,
    *,
    max_new_tokens: int = 256,
    temperature: float = 0,
    top_k: int = 0,
    top_p: float = 1,
    seed: int | None = None,
    chat: bool = True,
    threads: int = 0,
    kv_cache: Literal["f32", "f16"] = "f32",
) -> Iterator[str]:
    """Yields the answer to `prompt`, a piece at a time, until a stop token or a limit.

    `prompt` is a list of messages, or a string. The latter is a user's message, unless `chat` is
    false or the model has no template. A temperature of 0 always takes the likeliest token.
    """
    if not (min(max_new_tokens, top_k, threads) >= 0 and temperature >= 0 and 0 < top_p <= 1):
        raise InvalidError(
            "max_new_tokens, temperature, top_k and threads must not be negative, and top_p must "
            "be above 0 and at most 1"
        )
    if kv_cache not in ("f32", "f16"):
        raise InvalidError(f"kv_cache should be 'f32' or 'f16', found {kv_cache!r}")
    path = Path(folder).absolute()
    if not path.is_dir():
        raise InvalidError(f"{os.fspath(folder)!r} is not a folder")
    files = (each for each in (*path.iterdir(), *path.glob("onnx/*")) if each.is_file())
    stamps = frozenset((each, each.stat().st_mtime_ns) for each in files)
    decoder, text = _load(path, threads, kv_cache == "f16", stamps)
    given = text.encode(prompt, chat=chat)
    limit = decoder.context_length() or len(given) + max_new_tokens
    if not 0 < len(given) <= limit:
        raise InvalidError(f"the prompt has {len(given)} tokens; the model takes 1 to {limit}")
    count = min(max_new_tokens, limit - len(given) + 1)

    def tokens() -> Iterator[int]:
        context, random = Context(decoder, len(given) + count), np.random.default_rng(seed)
        unread = given
        for _ in range(count):
            unread = [_sample(context.read(unread), temperature, top_k, top_p, random)]
            if unread[0] in text.stops:
                return
            yield unread[0]

    return text.stream(given, tokens())
