"""Times single layers in ONNX Runtime and in rlx, taking turns, and prints a Markdown table.

It also compares their outputs, and exits with 1 if any differ.
"""

import argparse
import re
import runpy
import statistics
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import contenders
import rlx
import runners
from layers import Array, Layer, Tensors

# The newest opset in which ONNX Runtime has a kernel for each op but Attention.
OPSET, ATTENTION_OPSET = 21, 23
TOLERANCE = 1e-3


def filled(tensors: Tensors) -> dict[str, Array]:
    random = np.random.default_rng(0)
    return {
        name: random.uniform(-1, 1, x).astype(np.float32) if isinstance(x, tuple) else np.asarray(x)
        for name, x in tensors.items()
    }


def make_model(layer: Layer) -> tuple[bytes, dict[str, Array]]:
    nodes, feed, weights = layer[0], filled(layer[1]), filled(layer[2])
    graph = onnx.parser.parse_graph(f"layer () => (y) {{ {nodes} }}")
    for name, x in feed.items():
        element_type = helper.np_dtype_to_tensor_dtype(x.dtype)
        graph.input.append(helper.make_tensor_value_info(name, element_type, x.shape))
    graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in weights.items())
    opset = helper.make_opsetid("", ATTENTION_OPSET if "Attention" in nodes else OPSET)
    return helper.make_model(graph, opset_imports=[opset], ir_version=10).SerializeToString(), feed


def agree(expected: Array, actual: Array) -> bool:
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(expected, actual)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(actual, expected, rtol=0, atol=TOLERANCE * scale, equal_nan=True)


def print_row(name: str, layer: Layer, args: argparse.Namespace) -> tuple[float, bool]:
    """Returns the ratio, and whether the outputs agree."""
    model, feed = make_model(layer)
    pair = [
        contenders.Contender(lambda r=runtime: runners.open_session(r, model, args.threads))  # type: ignore[misc]
        for runtime in (onnxruntime, rlx)
    ]
    is_right = agree(*(each.session.run(None, feed)[0] for each in pair))
    found = contenders.compare(pair, lambda s: s.run(None, feed), args.rounds, args.seconds)
    note = "" if is_right else " **the outputs differ**"
    print(
        f"| {name}{note} | {found.ms[0]:.3f} | {found.ms[1]:.3f} | {found.ratio:.2f} |", flush=True
    )
    return found.ratio, is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for names")
    parser.add_argument(
        "--layers",
        type=Path,
        default=Path(__file__).with_name("layers.py"),
        help="a Python file that defines LAYERS (default: layers.py)",
    )
    parser.add_argument("--threads", type=int, default=1, help="(default: 1)")
    parser.add_argument("--rounds", type=int, default=3, help="(default: 3)")
    parser.add_argument("--seconds", type=float, default=0.05, help="per turn (default: 0.05)")
    args = parser.parse_args()
    layers = runpy.run_path(str(args.layers))["LAYERS"]
    names = [name for name in layers if re.search(args.filter, name)]
    if not names:
        parser.error("no layer matches the filter")

    onnxruntime.set_default_logger_severity(3)
    print("| Layer | ONNX Runtime (ms) | rlx (ms) | Ratio |\n|---|--:|--:|--:|")
    ratios, are_right = zip(*(print_row(name, layers[name], args) for name in names), strict=True)
    print(f"| Geometric mean of {len(names)} | | | {statistics.geometric_mean(ratios):.2f} |")
    return not all(are_right)


if __name__ == "__main__":
    sys.exit(main())
