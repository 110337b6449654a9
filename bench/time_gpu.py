"""Checks and times models on a Vulkan device. It needs no network.

Each model is compiled once, compared with rlx's CPU code at each of its sizes, and timed. The
exported models that are at hand run beside ONNX Runtime's WebGPU provider and ncnn, if those are
installed. If PyTorch has CUDA, some untrained networks are exported and run beside it too.

A ratio is the peer's time over rlx's. The exit status is 1 if a check fails.
"""

import argparse
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gpu_peers
import model_zoo
import rlx
import runners
from contenders import take_turns
from model_zoo import Feed, Model
from runners import Session

# Of the largest value. Sums of f16 products are coarser.
TOLERANCES = {"f32": 1e-3, "f16": 5e-2}
BESIDE_TORCH = ("resnet18", "resnet50", "mobilenet_v2", "minilm")
BATCHES = (1, 32)


def open_on_gpu(path: Path, args: argparse.Namespace) -> Session:
    options = rlx.SessionOptions()
    options.add_session_config_entry("rlx.precision", args.precision)
    provider = ("VulkanExecutionProvider", {"device_id": args.device})
    # A warning would be of nodes on the CPU, or of a precision that is not had.
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return rlx.InferenceSession(path, options, [provider])


def milliseconds(session: Session, feed: Feed, seconds: float) -> float:
    samples: list[float] = []
    while sum(samples) < seconds:
        start = time.perf_counter()
        session.run(None, feed)
        samples.append(time.perf_counter() - start)
    return 1e3 * statistics.median(samples)


def measure(model: Model, path: Path, peers: Mapping[str, Any], args: argparse.Namespace) -> bool:
    """Prints a row for each size. `peers` may hold None."""
    ours, on_cpu, is_right = open_on_gpu(path, args), rlx.InferenceSession(path), True
    for sizes in model.sizes:
        feed = model.inputs(sizes)
        wanted = on_cpu.run(None, feed)
        error = model_zoo.relative_error(ours.run(None, feed), wanted)
        is_right &= error <= TOLERANCES[args.precision]
        cells = [model.name, model_zoo.describe(sizes), f"{error:.1e}", "", ""]
        if sizes in model.timed_sizes and args.rounds:
            others = {name: peer for name, peer in peers.items() if peer}
            errors = [
                model_zoo.relative_error(peer.run(None, feed), wanted) for peer in others.values()
            ]
            own, *theirs = take_turns(
                [(session, feed) for session in (ours, *others.values())],
                lambda turn: milliseconds(*turn, args.seconds),
                args.rounds,
            )
            ratios = (statistics.median(map(float.__truediv__, each, own)) for each in theirs)
            cells[3] = f"{statistics.median(own):.2f}"
            cells[4] = ", ".join(
                f"{name} {ratio:.2f}" + " (its result differs)" * (off > TOLERANCES["f16"])
                for name, ratio, off in zip(others, ratios, errors, strict=True)
            )
        print(f"| {' | '.join(cells)} |", flush=True)
    return is_right


def exported(args: argparse.Namespace, folder: Path) -> Iterator[bool]:
    for model in model_zoo.select(args.names or (*model_zoo.TWELVE, "distilgpt2"), variants=False):
        path = model.path(args.models)
        if not path.is_file():
            continue
        peers: dict[str, Session | None] = {}
        if args.rounds:
            peers["WebGPU"] = gpu_peers.open_webgpu(path)
        if args.rounds and model.group == "cnn":
            peers["ncnn"] = gpu_peers.open_ncnn(path, model.inputs(model.sizes[0]), folder)
        yield measure(model, path, peers, args)


def beside_torch(args: argparse.Namespace, folder: Path) -> Iterator[bool]:
    if not find_spec("torch"):
        return
    import torch

    if args.torch_device == "cuda" and not torch.cuda.is_available():
        return
    import torch_twins

    for name in BESIDE_TORCH:
        if args.names and name not in args.names:
            continue
        model = model_zoo.MODELS[name]
        sizes = [{**model.timed_sizes[0], "batch": batch} for batch in BATCHES]
        model = replace(model, timed_sizes=sizes, other_sizes=())
        module = torch_twins.export(model, model.path(folder))
        peer = gpu_peers.Torch(module, args.torch_device)
        yield measure(model, model.path(folder), {"PyTorch": peer}, args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    model_zoo.add_names_argument(parser)
    runners.add_models_argument(parser)
    parser.add_argument("--device", type=int, default=0, help="as in rlx devices")
    parser.add_argument("--precision", choices=TOLERANCES, default="f32")
    parser.add_argument("--torch-device", default="cuda", help="what PyTorch runs on")
    parser.add_argument("--rounds", type=int, default=5, help="with 0, it only checks")
    parser.add_argument("--seconds", type=float, default=0.3, help="of each turn")
    args = parser.parse_args()
    print("| Model | Sizes | Error | ms | Ratios |")
    with tempfile.TemporaryDirectory() as folder:
        results = [*exported(args, Path(folder)), *beside_torch(args, Path(folder))]
    if not results:
        parser.error(f"no model is in {args.models}, and no PyTorch has CUDA")
    print(f"{sum(results)} of {len(results)} models agree with the CPU")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
