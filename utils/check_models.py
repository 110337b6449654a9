"""Compares rlx with ONNX Runtime on the exported models, at each of their listed sizes.

An error is the largest difference in an output, as a share of that output's largest value.
The exit status is 1 if any run fails or is outside its model's tolerance.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import model_zoo
import runners
from model_zoo import Array, Feed


def run_rlx(rlx: Path, path: Path, feed: Feed, options: Sequence[str]) -> list[Array]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = runners.save_inputs(feed, folder)
        runners.call_rlx(rlx, "run", path, *inputs, "-o", folder, *options)
        count = len(list(folder.glob("output_*.npy")))
        return [np.load(folder / f"output_{index}.npy") for index in range(count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    model_zoo.add_names_argument(parser)
    runners.add_path_arguments(parser)
    parser.add_argument("-O", dest="level", type=int, choices=range(4), help="rlx's level")
    parser.add_argument("--threads", type=int, help="the number of threads")
    args = parser.parse_args()
    models = model_zoo.select(args.names)
    runners.require_models(parser, models, args.models)
    options = [] if args.level is None else [f"-O{args.level}"]
    if args.threads is not None:
        options += ["--threads", str(args.threads)]

    passed = []
    for model in models:
        path = model.path(args.models)
        session = runners.onnxruntime_session(path, args.threads)
        for sizes in model.sizes:
            feed = model.inputs(sizes)
            expected = session.run(None, feed)
            try:
                error = model_zoo.relative_error(run_rlx(args.rlx, path, feed, options), expected)
                ok, detail = error <= model.tolerance, f"{error:.1e} (limit {model.tolerance:.0e})"
            except (runners.RlxError, ValueError) as failure:
                ok, detail = False, str(failure)
            passed.append(ok)
            verdict = "ok" if ok else "FAIL"
            print(
                f"{verdict:4} {model.name:28} {model_zoo.describe(sizes):36} {detail}", flush=True
            )
    print(f"{sum(passed)} of {len(passed)} runs match ONNX Runtime")
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
