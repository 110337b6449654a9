"""Starts the rlx command and ONNX Runtime on a model, for checks and benchmarks."""

import argparse
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from model_zoo import Feed, Model

BUILD = Path(__file__).resolve().parent.parent / "build"


class RlxError(Exception):
    """The rlx command failed."""


def add_path_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--models",
        type=Path,
        default=BUILD / "models",
        help="the folder that export_models.py wrote (default: build/models)",
    )
    parser.add_argument(
        "--rlx", type=Path, default=BUILD / "bin/rlx", help="the command (default: build/bin/rlx)"
    )


def require_models(parser: argparse.ArgumentParser, models: Sequence[Model], folder: Path) -> None:
    if missing := [model.name for model in models if not model.path(folder).is_file()]:
        parser.error(f"not in {folder}: {', '.join(missing)}; export_models.py writes them")


def save_inputs(feed: Feed, folder: Path) -> list[str]:
    """Writes the inputs as .npy files and returns rlx's NAME=FILE arguments for them."""
    arguments = []
    for index, (name, array) in enumerate(feed.items()):
        file = folder / f"input_{index}.npy"
        np.save(file, array)
        arguments.append(f"{name}={file}")
    return arguments


def call_rlx(rlx: Path, *arguments: object) -> str:
    """Runs the command and returns what it printed."""
    command = [str(rlx.absolute()), *map(str, arguments)]
    try:
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise RlxError(f"cannot start {rlx}: {error.strerror}") from error
    if result.returncode != 0:
        raise RlxError(f"rlx exited with {result.returncode}: {result.stderr.strip()}")
    return result.stdout


def onnxruntime_session(path: Path, threads: int | None) -> onnxruntime.InferenceSession:
    """A CPU session with ONNX Runtime's defaults, which include every graph optimization."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
