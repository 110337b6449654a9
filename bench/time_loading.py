"""Times loading a model from ONNX and from .rlx, in alternating rounds."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import rlx


def milliseconds_to_load(path: Path) -> float:
    start = time.perf_counter()
    graph = rlx.Graph.load(path)
    elapsed = time.perf_counter() - start
    del graph
    return elapsed * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="an ONNX file")
    parser.add_argument("--rounds", type=int, default=11)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "model.rlx"
        rlx.Graph.load(args.model).save(saved)
        rounds = [
            (milliseconds_to_load(args.model), milliseconds_to_load(saved))
            for _ in range(args.rounds)
        ]
    onnx, ours = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratio = statistics.median(a / b for a, b in rounds)
    print(f"ONNX {onnx:.1f} ms, .rlx {ours:.1f} ms, ratio {ratio:.1f} (medians)")


if __name__ == "__main__":
    main()
