"""Times rlx against ONNX Runtime in fp32 and prints a Markdown table for each thread count.

A CPU's speed drifts within seconds, so the two take turns in short rounds. The ratio is the
median over the rounds of ONNX Runtime's latency divided by rlx's: above 1, rlx is faster.
A group holds each network once; name its other exports to time them.
"""

import argparse
import re
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import onnxruntime

import model_zoo
import runners
from contenders import Contender, OnnxRuntime, RlxCommand, Timing
from model_zoo import Model


def alternate(contenders: Sequence[Contender], rounds: int, seconds: float) -> list[list[Timing]]:
    """Each contender's timings. The order rotates, so that a steady drift favours none."""
    timings: list[list[Timing]] = [[] for _ in contenders]
    for first in range(rounds):
        for turn in range(len(contenders)):
            index = (first + turn) % len(contenders)
            timings[index].append(contenders[index].measure(seconds))
    return timings


def print_table(models: Sequence[Model], threads: int, args: argparse.Namespace) -> bool:
    """Measures the models and returns whether rlx ran them all."""
    print(f"\nThreads: {threads}\n")
    print("| Model | Sizes | ONNX Runtime (ms) | rlx (ms) | Ratio | rlx compile (ms) |")
    print("|---|---|--:|--:|--:|--:|", flush=True)
    cases = [(model, sizes) for model in models for sizes in model.timed_sizes]
    ratios = []
    for model, sizes in cases:
        path, feed = model.path(args.models), model.inputs(sizes)
        label = f"| {model.name} | {model_zoo.describe(sizes)} |"
        try:
            theirs, ours = alternate(
                [OnnxRuntime(path, feed, threads), RlxCommand(args.rlx, path, feed, threads)],
                args.rounds,
                args.seconds,
            )
        except runners.RlxError as error:
            print(f"{model.name}: {error}", file=sys.stderr)
            print(label, "| failed | | |", flush=True)
            continue
        ratios.append(
            statistics.median(a.median_ms / b.median_ms for a, b in zip(theirs, ours, strict=True))
        )
        print(
            label,
            f"{statistics.median(timing.median_ms for timing in theirs):.2f} |",
            f"{statistics.median(timing.median_ms for timing in ours):.2f} |",
            f"{ratios[-1]:.2f} |",
            f"{statistics.median(timing.compile_ms for timing in ours):.0f} |",
            flush=True,
        )
    complete = len(ratios) == len(cases)
    if complete:
        print(f"| Geometric mean | | | | {statistics.geometric_mean(ratios):.2f} | |")
    return complete


def cpu_name() -> str:
    # Virtual machines often hide the product's name; family and model still tell the design.
    fields = dict(re.findall(r"^(.+?)\t+: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    model_zoo.add_names_argument(parser)
    runners.add_path_arguments(parser)
    parser.add_argument("--threads", type=int, nargs="+", default=[1], help="(default: 1)")
    parser.add_argument("--rounds", type=int, default=5, help="(default: 5)")
    parser.add_argument("--seconds", type=float, default=0.5, help="per turn (default: 0.5)")
    args = parser.parse_args()
    if min(args.rounds, args.seconds, *args.threads) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")
    models = model_zoo.select(args.names, variants=False)
    runners.require_models(parser, models, args.models)

    print(f"{cpu_name()}, ONNX Runtime {onnxruntime.__version__}, fp32.")
    print(f"Medians of {args.rounds} alternating rounds of {args.seconds} s.")
    complete = [print_table(models, threads, args) for threads in args.threads]
    sys.exit(0 if all(complete) else 1)


if __name__ == "__main__":
    main()
