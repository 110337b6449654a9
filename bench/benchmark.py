"""Measures rlx in fp32, and prints a Markdown table for each thread count.

  latency  a run, against ONNX Runtime; above 1, rlx is faster
  peers    a run, against the faster of ONNX Runtime and OpenVINO (pip install openvino)
  provider a run through ONNX Runtime with the provider alone; above 1, rlx's own session is faster
  memory   the memory that a session keeps, against ONNX Runtime; above 1, rlx keeps more
  decode   greedy decoding with a KV cache, against ONNX Runtime; above 1, rlx is faster
  dynamic  the dynamic build against the pinned one; above 1, the dynamic one is slower
  call     a call on a one-node model, against ONNX Runtime; above 1, rlx is faster
  compile  the compile time and peak memory of `rlx bench`, against the model's size

Two contenders take turns in short rounds, and a ratio is the median of the rounds' ratios.
A group holds each network once; name its other exports to time them.
"""

import argparse
import importlib
import json
import mmap
import multiprocessing
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np
import onnx.parser
import onnxruntime

import model_zoo
import rlx
import runners
from contenders import Comparison, Contender, Work, compare
from model_zoo import TWELVE, Feed, Model, Sizes

# A row's cells, and the ratio that counts toward the mean.
Rows = Iterator[tuple[str, float]]

ONE_NODE = """
<ir_version: 8, opset_import: ["": 17]> one (float[1, 8] x) => (float[1, 8] y) { y = Relu(x) }
"""


@dataclass(frozen=True)
class Bench:
    args: argparse.Namespace
    threads: int

    def open(self, runtime: ModuleType, path: Path, pins: Sizes | None = None) -> Contender:
        return Contender(lambda: runners.open_session(runtime, path, self.threads, pins))

    def against_onnxruntime(self, path: Path) -> list[Contender]:
        return [self.open(onnxruntime, path), self.open(rlx, path)]

    def compare(self, contenders: Sequence[Contender], work: Work) -> Comparison:
        return compare(contenders, work, self.args.rounds, self.args.seconds)

    def compare_runs(self, contenders: Sequence[Contender], feed: Feed) -> Comparison:
        return self.compare(contenders, lambda session: session.run(None, feed))

    def latency(self, model: Model) -> Rows:
        pair = self.against_onnxruntime(model.path(self.args.models))
        for sizes in model.timed_sizes:
            found = self.compare_runs(pair, model.inputs(sizes))
            times = f"{pair[1].compile_ms:.0f} | {cells(found.ms)}"
            yield f"{model_zoo.describe(sizes)} | {times}", found.ratio

    def peers(self, model: Model) -> Rows:
        path, feed = model.path(self.args.models), model.inputs(model.timed_sizes[0])
        peer = importlib.import_module("openvino_peer")
        three = self.against_onnxruntime(path)
        three.insert(1, Contender(lambda: peer.Session(path, self.threads, feed)))
        found = self.compare_runs(three, feed)
        compiles = cells([contender.compile_ms for contender in three[1:]], 0)
        yield f"{compiles} | {cells(found.ms)}", found.ratio

    def provider(self, model: Model) -> Rows:
        path, feed = model.path(self.args.models), model.inputs(model.timed_sizes[0])
        pair = [Contender(lambda: runners.open_provider(path, self.threads)), self.open(rlx, path)]
        found = self.compare_runs(pair, feed)
        yield cells(found.ms), found.ratio

    def memory(self, model: Model) -> Rows:
        job = (model.path(self.args.models), self.threads, model.inputs(model.timed_sizes[0]))
        # Each runtime gets a new process.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            sizes = [pool.apply(steady_megabytes, (name, *job)) for name in ("onnxruntime", "rlx")]
        yield cells(sizes, 0), sizes[1] / sizes[0]

    def decode(self, model: Model) -> Rows:
        count = self.args.tokens
        pair = self.against_onnxruntime(model.path(self.args.models))
        found = self.compare(pair, lambda session: runners.decode_greedily(session, count))
        yield f"{count} | {cells([1000 * count / ms for ms in found.ms], 1)}", found.ratio

    def dynamic(self, model: Model) -> Rows:
        path = model.path(self.args.models)
        dynamic = self.open(rlx, path)
        for sizes in model.timed_sizes:
            feed = model.inputs(sizes)
            pinned = self.open(rlx, path, symbol_values(path, feed))
            found = self.compare_runs((dynamic, pinned), feed)
            yield f"{model_zoo.describe(sizes)} | {cells(found.ms)}", found.ratio

    def call(self) -> Rows:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "one.onnx")
            onnx.save(onnx.parser.parse_model(ONE_NODE), path)
            pair = self.against_onnxruntime(path)
        feed = {"x": np.ones((1, 8), np.float32)}

        def thousand_calls(session: runners.Session) -> None:
            for _ in range(1000):
                session.run(None, feed)

        found = self.compare(pair, thousand_calls)
        yield cells(found.ms), found.ratio

    def compile(self, model: Model) -> Rows:
        path = model.path(self.args.models)
        size = sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*")) / 1e6
        command = [self.args.rlx.absolute(), "bench", path, "--json", "--seconds=0"]
        with tempfile.TemporaryDirectory() as folder:
            command += runners.save_inputs(model.inputs(model.timed_sizes[0]), folder)
            report, peak = run_for_peak_memory([*command, f"--threads={self.threads}"])
        yield f"{json.loads(report)['compile_ms']:.0f} | {peak:.0f} | {size:.0f}", peak / size


def cells(values: Sequence[float], digits: int = 2) -> str:
    return " | ".join(f"{value:.{digits}f}" for value in values)


def steady_megabytes(runtime: str, path: Path, threads: int, feed: Feed) -> float:
    """How much the resident size grows by opening a model and running it a few times."""

    def resident() -> float:
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 1e6

    before = resident()
    session = runners.open_session(importlib.import_module(runtime), path, threads)
    for _ in range(3):
        session.run(None, feed)
    return resident() - before


def symbol_values(path: Path, feed: Feed) -> dict[str, int]:
    return {
        symbol: size
        for port in rlx.Graph.load(path).inputs
        for symbol, size in zip(port.shape, feed[port.name].shape, strict=True)
        if isinstance(symbol, str) and symbol in port.symbols
    }


def run_for_peak_memory(command: Sequence[str | Path]) -> tuple[str, float]:
    """What the command printed, and its largest resident size in MB."""
    # A child's peak starts at its parent's, so a small process stands in between.
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    result = subprocess.run(
        [sys.executable, "-c", script, *command], capture_output=True, text=True
    )
    if result.returncode != 0:
        raise rlx.Error(result.stderr)
    output, kibibytes = result.stdout.rsplit(maxsplit=1)
    return output, int(kibibytes) * 1024 / 1e6


@dataclass(frozen=True)
class Table:
    columns: str
    # It takes a Bench and, unless `models` is None, a Model.
    measure: Callable[..., Rows]
    models: Sequence[str] | None


TABLES = {
    "latency": Table(
        "Sizes | rlx compile (ms) | ONNX Runtime (ms) | rlx (ms)", Bench.latency, model_zoo.GROUPS
    ),
    "peers": Table(
        "OpenVINO compile (ms) | rlx compile (ms) | ONNX Runtime (ms) | OpenVINO (ms) | rlx (ms)",
        Bench.peers,
        TWELVE,
    ),
    "provider": Table("Provider (ms) | Session (ms)", Bench.provider, TWELVE),
    "memory": Table("ONNX Runtime (MB) | rlx (MB)", Bench.memory, TWELVE),
    "decode": Table(
        "Tokens | ONNX Runtime (tokens/s) | rlx (tokens/s)", Bench.decode, ["distilgpt2"]
    ),
    "dynamic": Table(
        "Sizes | Dynamic (ms) | Pinned (ms)", Bench.dynamic, ["minilm", "resnet50_dynamic"]
    ),
    "call": Table("ONNX Runtime (µs) | rlx (µs)", Bench.call, None),
    "compile": Table("Compile (ms) | Peak (MB) | Size (MB)", Bench.compile, ["bert_base"]),
}


def print_table(table: Table, models: Sequence[Model], bench: Bench) -> bool:
    """Measures the models and returns whether rlx ran them all."""
    width = table.columns.count("|") + 1
    print(f"\nThreads: {bench.threads}\n")
    print(f"| Model | {table.columns} | Ratio |\n|---|{'--:|' * (width + 1)}", flush=True)
    cases = {model.name: table.measure(bench, model) for model in models}
    ratios, complete = [], True
    for name, rows in (cases or {"one Relu": table.measure(bench)}).items():
        try:
            for text, ratio in rows:
                ratios.append(ratio)
                print(f"| {name} | {text} | {ratio:.2f} |", flush=True)
        except rlx.Error as error:
            complete = False
            print(f"{name}: {error}", file=sys.stderr)
            print(f"| {name} |{' |' * width} failed |", flush=True)
    if complete and len(ratios) > 1:
        print(f"| Geometric mean |{' |' * width} {statistics.geometric_mean(ratios):.2f} |")
    return complete


def cpu_name() -> str:
    # Virtual machines often hide the product's name; family and model still tell the design.
    fields = dict(re.findall(r"^(.+?)\t+: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def parse_arguments(
    description: str | None, tables: Mapping[str, Table]
) -> tuple[argparse.Namespace, list[Model]]:
    """The options and the models that they choose. The first table is the default."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    model_zoo.add_names_argument(parser, default="those that suit the table")
    runners.add_models_argument(parser)
    parser.add_argument(
        "--table", choices=tables, default=next(iter(tables)), help="(default: %(default)s)"
    )
    parser.add_argument("--rlx", type=Path, default=runners.BUILD / "bin/rlx", help="the command")
    parser.add_argument("--tokens", type=int, default=50, help="to decode (default: 50)")
    parser.add_argument("--threads", type=int, nargs="+", default=[1], help="(default: 1)")
    parser.add_argument("--rounds", type=int, default=5, help="(default: 5)")
    parser.add_argument("--seconds", type=float, default=0.5, help="per turn (default: 0.5)")
    args = parser.parse_args()
    if min(args.rounds, args.seconds, args.tokens, *args.threads) <= 0:
        parser.error("--threads, --rounds, --seconds and --tokens must be positive")
    table = tables[args.table]
    models = model_zoo.select(args.names or table.models, variants=False) if table.models else []
    if args.table == "decode" and not all(model.decodes for model in models):
        parser.error("--table decode takes only decoders")
    runners.require_models(parser, model_zoo.with_originals(models), args.models)
    return args, models


def main() -> None:
    args, models = parse_arguments(__doc__, TABLES)
    table = TABLES[args.table]
    print(f"{cpu_name()}, ONNX Runtime {onnxruntime.__version__}, fp32.")
    if args.table == "peers":
        print(f"OpenVINO {importlib.import_module('openvino_peer').VERSION}.")
    if args.table not in ("compile", "memory"):
        print(f"Medians of {args.rounds} alternating rounds of {args.seconds} s.")
    complete = [print_table(table, models, Bench(args, threads)) for threads in args.threads]
    sys.exit(0 if all(complete) else 1)


if __name__ == "__main__":
    main()
