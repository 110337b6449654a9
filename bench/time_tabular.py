"""Times the models of tabular_models.py against ONNX Runtime, from Python on one thread.

With --trees, it times large ensembles instead, and lleaves if that is installed. Its release 1.3
needs llvmlite 0.44.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from sklearn import ensemble

import rlx
import tabular_models
from contenders import take_turns
from tabular_models import MODELS, Model


def seconds_of(work: Callable[[], object]) -> float:
    """Of one call, among as many as fill a short while."""
    start, calls = time.perf_counter(), 0
    while calls == 0 or time.perf_counter() < start + 0.02:
        work()
        calls += 1
    return (time.perf_counter() - start) / calls


def open_on(runtime: Any, model: Model) -> tuple[Any, float]:
    options, source = runtime.SessionOptions(), model.proto.SerializeToString()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    start = time.perf_counter()
    return runtime.InferenceSession(source, options), time.perf_counter() - start


def compare(works: list[Callable[[], object]], rounds: int) -> tuple[float, list[float]]:
    """The first one's seconds, and how many times as long each other takes."""
    ours, *others = take_turns(works, seconds_of, rounds)
    return statistics.median(ours), [float(np.median(np.divide(each, ours))) for each in others]


def row(name: str, model: Model, rounds: int, peer: Any = None) -> list[float]:
    (ours, compiling), (theirs, _) = (open_on(each, model) for each in (rlx, onnxruntime))
    cells, to_onnxruntime = [f"{compiling:.2f}"], []
    for count, unit in ((len(model.rows), 1e3), (1, 1e6)):
        feed = {key: value[:count] for key, value in model.feed.items()}
        works: list[Callable[[], object]] = [partial(s.run, None, feed) for s in (ours, theirs)]
        if peer:
            works.append(partial(peer.predict, model.rows[:count].astype(np.float64), n_jobs=1))
        seconds, ratios = compare(works, rounds)
        cells += [f"{seconds * unit:.2f}", ", ".join(f"{ratio:.1f}" for ratio in ratios)]
        to_onnxruntime.append(ratios[0])
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return to_onnxruntime


def with_lleaves(model: Model) -> Any:
    if not find_spec("lleaves"):
        return None
    import lleaves

    with tempfile.TemporaryDirectory() as folder:
        model.estimator.booster_.save_model(path := Path(folder) / "model.txt")
        compiled = lleaves.Model(model_file=str(path))
        compiled.compile()
    return compiled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of models; all by default")
    parser.add_argument("--trees", action="store_true")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    tabular_models.provide_english_locale()
    print("| Model | Compile (s) | All rows (ms) | Ratio | One row (µs) | Ratio |")
    if options.trees:
        boosted = tabular_models.light(
            "number", 10_000, plain=True, trained=50_000, n_estimators=500
        )
        row("500 LightGBM trees", boosted, options.rounds, with_lleaves(boosted))
        forest = tabular_models.scikit(ensemble.RandomForestClassifier(), "classes", 10_000, 20_000)
        row("A deep forest", forest, options.rounds)
        return
    ratios = [row(name, MODELS[name](1000), options.rounds) for name in options.names or MODELS]
    many, one = np.exp(np.log(ratios).mean(0))
    print(f"| Geometric mean | | | {many:.1f} | | {one:.1f} |")


if __name__ == "__main__":
    main()
