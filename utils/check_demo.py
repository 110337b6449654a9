"""Runs the demo model with an installed rlx command and package, and checks the answers."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import rlx

PLAIN_PROGRAM = """
import sys, numpy, onnxruntime
onnxruntime.InferenceSession(sys.argv[1]).run(None, {"image": numpy.load(sys.argv[2])})
"""


def check(what: object, logits: NDArray[np.float32], labels: NDArray[np.int64]) -> None:
    correct = (logits.argmax(axis=1) == labels).sum()
    print(f"{what}: {correct} of {len(labels)} correct")
    if correct < 0.95 * len(labels):
        raise SystemExit("too few are correct")


def expect(words: str, *command: str | Path, **variables: str) -> None:
    environment = os.environ | {"RLX_SUMMARY": "1", "RLX_BACKGROUND": "0"} | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    print(done.stderr, end="")
    if done.returncode or words not in done.stderr:
        raise SystemExit(f"expected {words!r} from {command}")


def check_inside_onnx_runtime(command: Path, program: Path, models: Path) -> None:
    (library,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")
    whole, split = models / "whole.onnx", models / "split.onnx"
    expect("2 of 2 nodes on rlx", command, "exec", program, whole, ORT_LIBRARY=str(library))
    fallback: list[str | Path] = [command, "run", split, "--fallback=ort"]
    expect("leaves to rlx the parts", *fallback, RLX_ORT_LIBRARY=str(library))


def check_provider(model: Path, images: Path, labels: NDArray[np.int64]) -> None:
    onnxruntime.register_execution_provider_library("rlx", rlx.provider_library())
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    devices = [each for each in onnxruntime.get_ep_devices() if each.ep_vendor == "rlx"]
    options.add_provider_for_devices(devices, {})
    session = onnxruntime.InferenceSession(model, options, enable_fallback=0)
    check(rlx.provider_library(), session.run(None, {"image": np.load(images)})[0], labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("digits", type=Path, help="a copy of examples/digits")
    parser.add_argument("command", type=Path)
    parser.add_argument("program", type=Path, help="test/provider's, with its models beside it")
    parser.add_argument("--command-only", action="store_true")
    options = parser.parse_args()
    model, images = options.digits / "digits.onnx", options.digits / "images.npy"
    labels = np.load(options.digits / "labels.npy")

    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([options.command, "run", model, images, "-o", folder], check=True)
        check(options.command, np.load(Path(folder, "output_0.npy")), labels)
    check_inside_onnx_runtime(options.command, options.program.absolute(), options.program.parent)
    if not options.command_only:
        session = rlx.InferenceSession(model)
        [logits] = session.run(None, {session.get_inputs()[0].name: np.load(images)})
        check(rlx.__file__, logits, labels)
        check_provider(model, images, labels)
        expect("1 call on rlx", sys.executable, "-m", "rlx", "-c", PLAIN_PROGRAM, model, images)


if __name__ == "__main__":
    main()
