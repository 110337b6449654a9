"""Times the two ways to start without a compile, and prints a Markdown table.

  library  examples/time_library.c on a library, against `rlx bench` on its model, by the
           fastest run of each turn; above 1, the library is slower
  cache    `compile_ms` of `rlx bench --cache` when warm, against the time that ONNX Runtime takes
           to load the model; above 1, rlx is slower

The two take turns, and a ratio is the median of the rounds' ratios. Each turn of rlx is a new
process. ONNX Runtime loads in this one, where it has loaded the model before.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import onnxruntime

import benchmark
import model_zoo
import runners
from contenders import take_turns
from model_zoo import TWELVE, Model

ROOT = Path(__file__).resolve().parent.parent
Pair = tuple[Callable[[], float], Callable[[], float]]


def output_of(*command: object, **environment: str) -> str:
    return subprocess.check_output(list(map(str, command)), env=os.environ | environment, text=True)


class Case:
    """One model, with a scratch folder."""

    def __init__(self, args: argparse.Namespace, model: Model, folder: Path) -> None:
        self.args, self.folder, self.path = args, folder, model.path(args.models)
        self.feed = model.inputs(model.timed_sizes[0])
        self.command = [args.rlx, "bench", self.path, "--json", f"--threads={args.threads}"]
        self.command += runners.save_inputs(self.feed, folder)

    def bench(self, key: str, seconds: float) -> float:
        cache = {"RLX_CACHE_DIR": str(self.folder), "RLX_CACHE_MB": ""}
        report = output_of(*self.command, "--cache", f"--seconds={seconds}", **cache)
        return float(json.loads(report)[key])

    def library(self) -> Pair:
        library, timer = self.folder / "model.so", self.folder / "time-library"
        output_of(self.args.rlx, "compile", self.path, "-o", library)
        output_of("cc", f"-I{ROOT}/runtime/include", ROOT / "examples/time_library.c", "-o", timer)
        sizes = [f"{k}={v}" for k, v in benchmark.symbol_values(self.path, self.feed).items()]
        command = [timer, library, self.args.threads, self.args.seconds, *sizes]
        return (
            lambda: self.bench("min_ms", self.args.seconds),
            lambda: float(output_of(*command).split()[-1]),
        )

    def cache(self) -> Pair:
        def load() -> float:
            start = time.perf_counter()
            session = runners.open_session(onnxruntime, self.path, self.args.threads)
            elapsed = time.perf_counter() - start
            del session
            return 1000 * elapsed

        def restart() -> float:
            return self.bench("compile_ms", 0)

        load()
        restart()
        return load, restart


TABLES = {
    "library": ("JIT (ms) | Library (ms)", Case.library, [*TWELVE, "resnet50_dynamic"]),
    "cache": ("ONNX Runtime (ms) | rlx (ms)", Case.cache, TWELVE),
}


def alternate(pair: Pair, rounds: int) -> tuple[list[float], float]:
    times = take_turns(pair, lambda measure: measure(), rounds)
    ratio = statistics.median(b / a for a, b in zip(*times, strict=True))
    return [statistics.median(each) for each in times], ratio


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", choices=TABLES)
    model_zoo.add_names_argument(parser, default="those that suit the table")
    runners.add_models_argument(parser)
    parser.add_argument("--rlx", type=Path, default=runners.BUILD / "bin/rlx", help="the command")
    parser.add_argument("--threads", type=int, default=1, help="to run on (default: 1)")
    parser.add_argument("--rounds", type=int, default=11, help="(default: 11)")
    parser.add_argument("--seconds", type=float, default=0.15, help="per turn (default: 0.15)")
    args = parser.parse_intermixed_args()
    if min(args.rounds, args.seconds, args.threads) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")
    columns, prepare, names = TABLES[args.table]
    models = model_zoo.select(args.names or names, variants=False)
    runners.require_models(parser, models, args.models)

    print(f"{benchmark.cpu_name()}, ONNX Runtime {onnxruntime.__version__}, fp32.\n")
    print(f"| Model | {columns} | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for model in models:
        with tempfile.TemporaryDirectory() as folder:
            times, ratio = alternate(prepare(Case(args, model, Path(folder))), args.rounds)
        ratios.append(ratio)
        print(f"| {model.name} | {benchmark.cells([*times, ratio])} |", flush=True)
    print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.2f} |")


if __name__ == "__main__":
    main()
