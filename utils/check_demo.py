"""Runs the demo model with an installed rlx command and package, and checks the answers."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import rlx


def check(what: object, logits: NDArray[np.float32], labels: NDArray[np.int64]) -> None:
    correct = (logits.argmax(axis=1) == labels).sum()
    print(f"{what}: {correct} of {len(labels)} correct")
    if correct < 0.95 * len(labels):
        raise SystemExit("too few are correct")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("digits", type=Path, help="a copy of examples/digits")
    parser.add_argument("command", type=Path)
    parser.add_argument("--command-only", action="store_true")
    options = parser.parse_args()
    model, images = options.digits / "digits.onnx", options.digits / "images.npy"
    labels = np.load(options.digits / "labels.npy")

    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([options.command, "run", model, images, "-o", folder], check=True)
        check(options.command, np.load(Path(folder, "output_0.npy")), labels)
    if not options.command_only:
        session = rlx.InferenceSession(model)
        [logits] = session.run(None, {session.get_inputs()[0].name: np.load(images)})
        check(rlx.__file__, logits, labels)


if __name__ == "__main__":
    main()
