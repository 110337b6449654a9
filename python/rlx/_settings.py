"""What the environment and a session's config entries ask of rlx. The environment wins."""

import os
from collections.abc import Mapping
from typing import Any

from rlx._errors import InvalidError

DATA_FOLDER = "session.model_external_initializers_file_folder_path"

_SWITCH = {"1": True, "true": True, "yes": True, "on": True}
_SWITCH |= {"0": False, "false": False, "no": False, "off": False}
_MAX_THREADS = 1024


def _variable(name: str, choices: Mapping[str, bool], expected: str) -> bool | None:
    value = os.environ.get(name, "").strip()
    if value and value.lower() not in choices:
        raise InvalidError(f"{name} should be {expected}, found {value!r}")
    return choices.get(value.lower())


def _entry(entries: Mapping[str, str], key: str, default: str, other: str) -> bool:
    """Whether it departs from the default."""
    value = entries.get(key, default)
    if value not in (default, other):
        raise InvalidError(f"the entry {key!r} should be {other!r} or {default!r}, found {value!r}")
    return value == other


def wants_summary() -> bool:
    return bool(_variable("RLX_SUMMARY", _SWITCH, "0 or 1"))


def wants_background() -> bool:
    return _variable("RLX_BACKGROUND", _SWITCH, "0 or 1") is not False


def wants_fallback(entries: Mapping[str, str]) -> bool:
    asked = _entry(entries, "rlx.fallback", "none", "ort")
    chosen = _variable("RLX_FALLBACK", _SWITCH | {"ort": True, "none": False}, "ort or none")
    return asked if chosen is None else chosen


def compile_options(entries: Mapping[str, str], threads: int) -> dict[str, Any]:
    """Some keywords of the extension's Session."""
    if count := os.environ.get("RLX_THREADS", "").strip():
        if not count.isdecimal() or int(count) > _MAX_THREADS:
            raise InvalidError(f"RLX_THREADS should be 0 to {_MAX_THREADS}, found {count!r}")
        threads = int(count)
    asked = _entry(entries, "rlx.precision", "f32", "bf16")
    chosen = _variable("RLX_PRECISION", {"f32": False, "fp32": False, "bf16": True}, "f32 or bf16")
    return {
        "threads": threads,
        "bf16": asked if chosen is None else chosen,
        "winograd": not _entry(entries, "rlx.winograd", "1", "0"),
        "cache": not _entry(entries, "rlx.cache", "1", "0"),
    }


def session_options(entries: Mapping[str, str], threads: int) -> dict[str, Any]:
    """The same, for a session that may run on a GPU."""
    precision = entries.get("rlx.precision", "f32")
    if precision not in ("f32", "bf16", "f16"):
        raise InvalidError(
            f"the entry 'rlx.precision' should be 'f32', 'bf16' or 'f16', found {precision!r}"
        )
    for_cpu = {**entries, "rlx.precision": "f32"} if precision == "f16" else entries
    return compile_options(for_cpu, threads) | {"f16": precision == "f16"}
