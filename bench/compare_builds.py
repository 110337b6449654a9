"""Times this build of rlx against another, and prints a Markdown table for each thread count.

A turn is one `rlx bench`, which gives a cold compile and the fastest run after it. The builds take
turns, and a ratio is the median of the rounds' ratios. Above 1, this build is slower.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import benchmark
import model_zoo
import runners
from contenders import take_turns
from model_zoo import Model

MEASURES = {"min_ms": "Run", "compile_ms": "Compile"}


def print_row(args: argparse.Namespace, model: Model, threads: int) -> list[float]:
    """Returns the ratio of each measure."""
    with tempfile.TemporaryDirectory() as folder:
        inputs = runners.save_inputs(model.inputs(model.timed_sizes[0]), folder)
        options = ["--json", f"--threads={threads}", f"--seconds={args.seconds}"]

        def turn(command: Path) -> dict[str, float]:
            arguments = [command.absolute(), "bench", model.path(args.models), *inputs, *options]
            return dict(json.loads(subprocess.check_output(list(map(str, arguments)))))

        turns = take_turns([args.other, args.rlx], turn, args.rounds)
    cells, ratios = [], []
    for key in MEASURES:
        theirs, ours = ([report[key] for report in reports] for reports in turns)
        ratios.append(statistics.median(b / a for a, b in zip(theirs, ours, strict=True)))
        times = benchmark.cells([statistics.median(theirs), statistics.median(ours)])
        cells.append(f"{times} | {ratios[-1]:.3f}")
    print(f"| {model.name} | {' | '.join(cells)} |", flush=True)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("other", type=Path, help="the other build's bin/rlx")
    model_zoo.add_names_argument(parser, default="the twelve, and the four in int8")
    runners.add_models_argument(parser)
    parser.add_argument("--rlx", type=Path, default=runners.BUILD / "bin/rlx", help="the command")
    parser.add_argument("--threads", type=int, nargs="+", default=[1], help="(default: 1)")
    parser.add_argument("--rounds", type=int, default=7, help="(default: 7)")
    parser.add_argument("--seconds", type=float, default=0.2, help="per turn (default: 0.2)")
    args = parser.parse_intermixed_args()
    if min(args.rounds, args.seconds, *args.threads) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")
    for command in (args.other, args.rlx):
        if not command.is_file():
            parser.error(f"{command} is not a file; it should be a build's bin/rlx")
    models = model_zoo.select(args.names or [*model_zoo.TWELVE, *model_zoo.INT8], variants=False)
    runners.require_models(parser, models, args.models)

    print(f"{benchmark.cpu_name()}.\nMedians of {args.rounds} alternating rounds.")
    columns = "".join(f" {name}, other (ms) | This (ms) | Ratio |" for name in MEASURES.values())
    for threads in args.threads:
        print(f"\nThreads: {threads}\n\n| Model |{columns}\n|---|{'--:|' * 3 * len(MEASURES)}")
        ratios = [print_row(args, model, threads) for model in models]
        means = map(statistics.geometric_mean, zip(*ratios, strict=True))
        print(f"| Geometric mean |{''.join(f' | | {mean:.3f} |' for mean in means)}")


if __name__ == "__main__":
    main()
