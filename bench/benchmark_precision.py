"""Measures rlx below fp32, and prints a Markdown table for each thread count.

  int8        a run of a quantized file, against the faster peer; above 1, rlx is faster
  int8-error  its error, against ONNX Runtime's; above 1, rlx is less accurate
  decode      greedy decoding with 4-bit weights, against ONNX Runtime; above 1, rlx is faster
  bf16        a run with bf16 products, against OpenVINO's; above 1, rlx is faster
  bf16-error  its error, against OpenVINO's; above 1, rlx is less accurate
  f16         a run of an f16 file, against rlx on its fp32 original; above 1, f16 is faster

An error is the root mean square of the difference from the fp32 original in ONNX Runtime, as a
share of the output's, and is the mean over a few inputs. It tells little on untrained networks.
quantize_models.py writes the files. All but decode and f16 need OpenVINO (pip install openvino).
"""

import importlib
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numpy as np
import onnxruntime

import benchmark
import model_zoo
import rlx
import runners
from benchmark import Bench, Rows, Table, cells
from contenders import Contender
from model_zoo import Array, Model

ERROR_SEEDS = (0, 100, 101, 102)
# rlx emulates this CPU's bf16 instruction on a host that lacks it.
BF16_CPU = "znver5"


def has_bf16() -> bool:
    return "avx512_bf16" in Path("/proc/cpuinfo").read_text().split()


def configured(
    runtime: ModuleType, path: Path, threads: int, key: str, value: str
) -> runners.Session:
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry(key, value)
    session: runners.Session = runtime.InferenceSession(path, options)
    return session


def open_openvino(bench: Bench, model: Model, bf16: bool = False) -> runners.Session:
    peer = importlib.import_module("openvino_peer")
    path, feed = model.path(bench.args.models), model.inputs(model.timed_sizes[0])
    session = peer.Session(path, bench.threads, feed)
    if bf16:
        # The same shapes and settings, but for the precision.
        fp32, core = session.request.get_compiled_model(), peer.openvino.Core()
        kept = ("PERFORMANCE_HINT", "INFERENCE_NUM_THREADS", "ENABLE_CPU_PINNING")
        settings = {key: fp32.get_property(key) for key in kept}
        network = core.read_model(path)
        network.reshape({name: list(array.shape) for name, array in feed.items()})
        compiled = core.compile_model(
            network, "CPU", settings | {"INFERENCE_PRECISION_HINT": "bf16"}
        )
        session.request = compiled.create_infer_request()
    return cast(runners.Session, session)


@dataclass(frozen=True)
class EmulatedBf16:
    """The `rlx` command as a session, since only it can compile for another CPU."""

    command: Path
    path: Path

    def run(self, output_names: None, input_feed: Mapping[str, Any]) -> list[Array]:
        with tempfile.TemporaryDirectory() as folder:
            command = [str(self.command.absolute()), "run", str(self.path), f"--cpu={BF16_CPU}"]
            command += runners.save_inputs(input_feed, folder)
            result = subprocess.run(
                [*command, "--precision=bf16", "-o", folder], capture_output=True, text=True
            )
            if result.returncode != 0:
                raise rlx.Error(result.stderr)
            count = len(list(Path(folder).glob("output_*")))
            return [np.load(f"{folder}/output_{index}.npy") for index in range(count)]


def open_bf16(bench: Bench, model: Model) -> runners.Session:
    return configured(rlx, model.path(bench.args.models), bench.threads, "rlx.precision", "bf16")


def errors(bench: Bench, model: Model, *sessions: runners.Session) -> list[float]:
    exact = runners.open_session(onnxruntime, model.original.path(bench.args.models), bench.threads)
    feeds = [model.inputs(model.timed_sizes[0], seed) for seed in ERROR_SEEDS]
    cases = [(feed, exact.run(None, feed)) for feed in feeds]
    return [
        statistics.mean(model_zoo.rms_error(each.run(None, feed), right) for feed, right in cases)
        for each in sessions
    ]


def suits_openvino(model: Model) -> bool:
    """OpenVINO has no QGemm or QLinearGlobalAveragePool."""
    return "_qop" not in model.name


def int8(bench: Bench, model: Model) -> Rows:
    feed = model.inputs(model.timed_sizes[0])
    theirs, ours = bench.against_onnxruntime(model.path(bench.args.models))
    found = bench.compare_runs([theirs, ours], feed)
    openvino_ms, ratio = "", found.ratio
    if suits_openvino(model):
        beside = bench.compare_runs([Contender(lambda: open_openvino(bench, model)), ours], feed)
        openvino_ms, ratio = cells(beside.ms[:1]), min(ratio, beside.ratio)
    yield f"{openvino_ms} | {cells([*found.ms, found.ratio])}", ratio


def int8_error(bench: Bench, model: Model) -> Rows:
    pair = [each.session for each in bench.against_onnxruntime(model.path(bench.args.models))]
    others = ""
    if suits_openvino(model):
        others = cells(errors(bench, model, open_openvino(bench, model)), 4)
    found = errors(bench, model, *pair)
    yield f"{others} | {cells(found, 4)}", found[1] / found[0]


def decode(bench: Bench, model: Model) -> Rows:
    path, count = model.path(bench.args.models), bench.args.tokens
    # By default, ONNX Runtime would run a blocked DequantizeLinear at accuracy_level 4.
    in_f32 = ("session.qdq_matmulnbits_accuracy_level", "1")
    pair = [Contender(lambda: configured(onnxruntime, path, bench.threads, *in_f32))]
    pair.append(bench.open(rlx, path))
    difference = largest = 0.0
    for sizes in model.timed_sizes:
        theirs, ours = (each.session.run(None, model.inputs(sizes))[0] for each in pair)
        difference = float(np.abs(ours - theirs).max(initial=difference))
        largest = float(np.abs(theirs).max(initial=largest))
    found = bench.compare(pair, lambda session: runners.decode_greedily(session, count))
    speeds = cells([1000 * count / ms for ms in found.ms], 1)
    yield f"{difference:.1e} | {largest:.0f} | {speeds}", found.ratio


def bf16(bench: Bench, model: Model) -> Rows:
    pair = [
        Contender(lambda: open_openvino(bench, model, bf16=True)),
        Contender(lambda: open_bf16(bench, model)),
    ]
    found = bench.compare_runs(pair, model.inputs(model.timed_sizes[0]))
    yield cells(found.ms), found.ratio


def bf16_error(bench: Bench, model: Model) -> Rows:
    theirs, ours = errors(
        bench, model, open_openvino(bench, model, bf16=True), open_bf16(bench, model)
    )
    yield f"{theirs:.1e} | {ours:.1e}", ours / theirs


def print_emulated_errors(bench: Bench, models: Sequence[Model]) -> None:
    print(f"OpenVINO's error is unmeasured too, and rlx emulates {BF16_CPU}.\n")
    print("| Model | rlx |\n|---|--:|")
    for model in models:
        [error] = errors(bench, model, EmulatedBf16(bench.args.rlx, model.path(bench.args.models)))
        print(f"| {model.name} | {error:.1e} |", flush=True)


def f16(bench: Bench, model: Model) -> Rows:
    pair = [bench.open(rlx, each.path(bench.args.models)) for each in (model.original, model)]
    found = bench.compare_runs(pair, model.inputs(model.timed_sizes[0]))
    yield f"{cells([each.compile_ms for each in pair], 0)} | {cells(found.ms)}", found.ratio


def converted(*suffixes: str) -> list[str]:
    return [model.name for model in model_zoo.MODELS.values() if model.conversion in suffixes]


TABLES = {
    "int8": Table(
        "OpenVINO (ms) | ONNX Runtime (ms) | rlx (ms) | Ratio to ONNX Runtime", int8, model_zoo.INT8
    ),
    "int8-error": Table(
        "OpenVINO | ONNX Runtime | rlx", int8_error, converted("qdq", "qdq7", "qop7", "dyn", "dyn7")
    ),
    "decode": Table(
        "Largest difference in a logit | Largest logit | ONNX Runtime (tokens/s) | rlx (tokens/s)",
        decode,
        converted("q4", "q4_level4", "q4_qdq"),
    ),
    "bf16": Table("OpenVINO (ms) | rlx (ms)", bf16, model_zoo.TWELVE),
    "bf16-error": Table("OpenVINO | rlx", bf16_error, ["resnet50_trained", "minilm"]),
    "f16": Table(
        "fp32 compile (ms) | f16 compile (ms) | fp32 (ms) | f16 (ms)", f16, converted("f16")
    ),
}


def main() -> None:
    args, models = benchmark.parse_arguments(__doc__, TABLES)
    table = TABLES[args.table]
    print(f"{benchmark.cpu_name()}, ONNX Runtime {onnxruntime.__version__}.")
    if args.table.startswith("bf16") and not has_bf16():
        print("This CPU has no bf16 instructions, so speed is unmeasured.")
        if args.table == "bf16-error":
            print_emulated_errors(Bench(args, args.threads[0]), models)
        return
    if args.table not in ("decode", "f16"):
        print(f"OpenVINO {importlib.import_module('openvino_peer').VERSION}.")
    if not args.table.endswith("error"):
        print(f"Medians of {args.rounds} alternating rounds of {args.seconds} s.")
    complete = [benchmark.print_table(table, models, Bench(args, n)) for n in args.threads]
    sys.exit(0 if all(complete) else 1)


if __name__ == "__main__":
    main()
