"""Starts rlx and ONNX Runtime on a model, for checks and benchmarks."""

import argparse
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from model_zoo import (
    GPT2_HEAD_SIZE,
    GPT2_HEADS,
    GPT2_PROMPT,
    Array,
    Feed,
    Model,
    Sizes,
    cache_names,
)

BUILD = Path(__file__).resolve().parent.parent / "build"
ERRORS_ONLY = 3

# Compiles are cold, and leave the user's cache alone.
os.environ["RLX_CACHE_MB"] = "0"


class Session(Protocol):
    def run(self, output_names: None, input_feed: Mapping[str, Any]) -> list[Array]: ...


def add_models_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--models",
        type=Path,
        default=BUILD / "models",
        help="the folder that export_models.py wrote (default: build/models)",
    )


def require_models(parser: argparse.ArgumentParser, models: Sequence[Model], folder: Path) -> None:
    if missing := [model.name for model in models if not model.path(folder).is_file()]:
        parser.error(f"not in {folder}: {', '.join(missing)}; export_models.py writes them")


def open_session(
    runtime: ModuleType,
    path: object,
    threads: int,
    pins: Sizes | None = None,
    optimize: bool = True,
) -> Session:
    """A CPU session of rlx or onnxruntime, which is otherwise left at its defaults."""
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = ERRORS_ONLY
    if not optimize:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    for name, value in (pins or {}).items():
        options.add_free_dimension_override_by_name(name, value)
    session: Session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return session


def open_provider(path: Path, threads: int) -> Session:
    """A session of ONNX Runtime that fails unless rlx's provider takes every node."""
    import onnxruntime

    import rlx

    if all(each.ep_vendor != "rlx" for each in onnxruntime.get_ep_devices()):
        onnxruntime.register_execution_provider_library("rlx", rlx.provider_library())
    options = onnxruntime.SessionOptions()
    options.log_severity_level = ERRORS_ONLY
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    devices = [each for each in onnxruntime.get_ep_devices() if each.ep_vendor == "rlx"]
    options.add_provider_for_devices(devices, {"threads": str(threads), "notes": "1"})
    session: Session = onnxruntime.InferenceSession(path, options, enable_fallback=0)
    return session


def save_inputs(feed: Mapping[str, Any], folder: str | Path) -> list[str]:
    """Writes the arrays, and returns the arguments that give them to the rlx command."""
    for index, array in enumerate(feed.values()):
        np.save(f"{folder}/{index}.npy", array)
    return [f"{name}={folder}/{index}.npy" for index, name in enumerate(feed)]


def decode_greedily(session: Session, count: int) -> list[int]:
    """The tokens that the zoo's decoder adds to a prompt, by way of its KV cache."""
    empty = np.zeros((1, GPT2_HEADS, 0, GPT2_HEAD_SIZE), np.float32)
    names = cache_names("past_key_values")
    cache = [empty] * len(names)
    tokens = list(GPT2_PROMPT)
    for _ in range(count):
        past = cache[0].shape[2]
        feed: Feed = {
            "input_ids": np.array([tokens[past:]], np.int64),
            "attention_mask": np.ones((1, len(tokens)), np.int64),
            "position_ids": np.arange(past, len(tokens), dtype=np.int64)[None],
        }
        logits, *cache = session.run(None, feed | dict(zip(names, cache, strict=True)))
        tokens.append(int(logits[0, -1].argmax()))
    return tokens[len(GPT2_PROMPT) :]
