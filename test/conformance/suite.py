"""Runs the backend tests of the onnx package through `rlx run`, and prints each failure."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

HERE = Path(__file__).absolute().parent
RLX = Path(os.environ.get("RLX", HERE.parents[1] / "build/bin/rlx")).absolute()

# These compiles leave the user's cache alone.
os.environ["RLX_CACHE_MB"] = "0"
DATA = Path(onnx.__file__).parent / "backend/test/data"
FOLDERS = ["node", "pytorch-converted", "pytorch-operator", "simple"]
MODES = {"default": [], "O0": ["-O0"], "evaluate": ["--evaluate"]}

CASES = [
    f"{folder}/{model.parent.name}"
    for folder in FOLDERS
    for model in sorted((DATA / folder).glob("*/model.onnx"))
]

# Each case that must fail, with the pattern of its message.
EXPECTED = {
    case: group["message"]
    for group in tomllib.loads((HERE / "expected-failures.toml").read_text())["failures"]
    for case in group["cases"]
}

# Gives a model's outputs for its input files, or raises RunError.
Runner = Callable[[Path, list[Path]], list[Any]]


class RunError(Exception):
    pass


def numbered(folder: Path, stem: str) -> list[Path]:
    return [folder / f"{stem}_{i}.pb" for i in range(len(list(folder.glob(f"{stem}_*.pb"))))]


def load(paths: list[Path], ports: Iterable[onnx.ValueInfoProto]) -> list[Any]:
    """A file does not tell which message it holds. An initializer has none."""
    readers = {
        "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
        "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
        "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
    }
    values = []
    for path, port in zip(paths, ports, strict=False):
        message, convert = readers[port.type.WhichOneof("value")]
        values.append(convert(message.FromString(path.read_bytes())))
    return values


def inputs_of(model: Path) -> list[onnx.ValueInfoProto]:
    graph = onnx.load(model).graph
    given = {tensor.name for tensor in graph.initializer}
    return [port for port in graph.input if port.name not in given]


def difference(actual: Any, expected: Any) -> str | None:
    """Compares two values at the tolerance of the suite's own runner."""
    if type(actual) is not type(expected):
        return f"{type(actual)} instead of {type(expected)}"
    if expected is None:
        return None
    if isinstance(expected, list):
        if len(actual) != len(expected):
            return f"{len(actual)} tensors instead of {len(expected)}"
        return next(filter(None, map(difference, actual, expected)), None)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{actual.shape} instead of {expected.dtype}{expected.shape}"
    if "float" in expected.dtype.name:
        rtol = 2**-6 if expected.dtype.name == "bfloat16" else 1e-3
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        same = np.isclose(actual, expected, rtol=rtol, atol=1e-7, equal_nan=True)
    else:
        same = actual == expected
    if same.all():
        return None
    return f"{np.sum(~same)} of {same.size} differ: {actual[~same][:4]}, not {expected[~same][:4]}"


def command(mode: str) -> Runner:
    def outputs(model: Path, inputs: list[Path]) -> list[Any]:
        with tempfile.TemporaryDirectory() as folder:
            arguments = [RLX, "run", model, *inputs, *MODES[mode], "-o", folder, "--format", "pb"]
            try:
                result = subprocess.run(arguments, capture_output=True, text=True, timeout=120)
            except subprocess.TimeoutExpired:
                raise RunError("timed out") from None
            if result.returncode != 0:
                raise RunError(f"exit code {result.returncode}: {result.stderr}")
            return load(numbered(Path(folder), "output"), onnx.load(model).graph.output)

    return outputs


def failure(case: str, runner: Runner) -> str | None:
    """Why a case fails, if it does."""
    for data in sorted((DATA / case).glob("test_data_set_*")):
        try:
            actual = runner(DATA / case / "model.onnx", numbered(data, "input"))
        except RunError as error:
            return " ".join(str(error).split())
        expected = load(
            numbered(data, "output"), onnx.load(DATA / case / "model.onnx").graph.output
        )
        if len(actual) != len(expected):
            return f"{len(actual)} outputs instead of {len(expected)}"
        for index, arrays in enumerate(zip(actual, expected, strict=True)):
            if message := difference(*arrays):
                return f"output {index}: {message}"
    return None


def run(cases: list[str], runner: Runner) -> dict[str, str | None]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(zip(cases, pool.map(lambda case: failure(case, runner), cases), strict=True))


def surprises(results: dict[str, str | None]) -> list[str]:
    """The results that disagree with the list of expected failures."""
    return [
        f"{case}: {message or 'passes, but is listed as a failure'}"
        for case, message in results.items()
        if (not re.search(EXPECTED[case], message or "") if case in EXPECTED else message)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "filter", nargs="?", default="", help="a regular expression for FOLDER/NAME"
    )
    parser.add_argument("--mode", choices=MODES, action="append", help="may be repeated")
    arguments = parser.parse_args()
    cases = [case for case in CASES if re.search(arguments.filter, case)]
    if not cases:
        parser.error("no case matches the filter")
    status = 0
    for mode in arguments.mode or ["default"]:
        results = run(cases, command(mode))
        for line in surprises(results):
            print(line[:400])
            status = 1
        totals = Counter(case.split("/")[0] for case in cases)
        passes = Counter(case.split("/")[0] for case in cases if results[case] is None)
        print(f"{mode}:", ", ".join(f"{name} {passes[name]}/{n}" for name, n in totals.items()))
    return status


if __name__ == "__main__":
    sys.exit(main())
