"""Scores a large batch of digits on Ray Data. It needs `pip install 'ray[data]'`.

Usage: score_on_ray.py [ROWS] [WORKERS]

The driver pickles one session. Workers on its machine find the code in the disk cache; on another
machine, the first to arrive compiles it for the rest.

Usage statistics are off, but Ray 2.61 still asks the clouds' metadata addresses where it runs.
"""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

import rlx

DIGITS = Path(__file__).parent / "digits"

Batch = dict[str, NDArray[Any]]


class Scorer:
    def __init__(self, session: rlx.InferenceSession) -> None:
        self.session = session
        self.input = session.get_inputs()[0].name

    def __call__(self, batch: Batch) -> Batch:
        (logits,) = self.session.run(None, {self.input: batch["image"]})
        return {"right": (logits.argmax(axis=1) == batch["label"]).astype(np.int64)}


def main(rows: int = 200_000, workers: int = 2) -> None:
    images, labels = np.load(DIGITS / "images.npy"), np.load(DIGITS / "labels.npy")

    def read(batch: Batch) -> Batch:
        """Stands in for a reader of files, by repeating the samples."""
        chosen = batch["id"] % len(images)
        return {"image": images[chosen], "label": labels[chosen]}

    # Ray runs the workers side by side, so each takes one thread.
    options = rlx.SessionOptions(intra_op_num_threads=1)
    session = rlx.InferenceSession(DIGITS / "digits.onnx", options)

    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # One more CPU than workers leaves room for the reader.
    ray.init(address="local", num_cpus=workers + 1, include_dashboard=False)
    scores = (
        ray.data.range(rows)
        .map_batches(read, batch_size=4096)
        .map_batches(
            Scorer,
            fn_constructor_args=[session],
            batch_size=4096,
            compute=ray.data.ActorPoolStrategy(size=workers),
        )
    )
    right = sum(int(batch["right"].sum()) for batch in scores.iter_batches(batch_size=None))
    print(f"{right} of {rows} right")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
