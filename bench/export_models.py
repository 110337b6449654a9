"""Exports the models that rlx is checked and measured on as ONNX files.

This needs PyTorch, which the build and the tests do not. conda-forge has a small CPU build:

    micromamba create -p build/torch-env -c conda-forge python=3.12 pip \\
        'pytorch=2.13=cpu*' 'torchvision=*=cpu*' timm transformers scikit-learn
    build/torch-env/bin/pip install onnx==1.22.0 onnxscript onnxruntime
    apt-get install espeak-ng
    build/torch-env/bin/python bench/export_models.py --out build/models

NAME.onnx comes from the TorchScript exporter and NAME_dynamo.onnx from the dynamo one. Trained
weights are downloaded from Hugging Face. A file is kept only if ONNX Runtime runs it with
PyTorch's results at every size that model_zoo.py lists.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import torch

import model_zoo
import published
import silero
import torch_models
from model_zoo import Array, Feed, Model
from torch_models import Network

# Older than dynamo's default, so that the two exporters also cover two opsets.
TORCHSCRIPT_OPSET = 17


def to_tensors(feed: Feed) -> tuple[torch.Tensor, ...]:
    return tuple(torch.from_numpy(array) for array in feed.values())


def export(model: Model, network: Network, path: Path, dynamo: bool) -> None:
    # Tracing takes sizes of 0 and 1 for constants, and drops a mask that hides nothing.
    feed = model.inputs(max(model.sizes, key=lambda sizes: (min(sizes.values()), len(sizes))))
    options: dict[str, object]
    if not dynamo:
        options = {"opset_version": TORCHSCRIPT_OPSET, "dynamic_axes": network.dynamic_axes}
    else:
        options = {"external_data": True, "verbose": False}
        if network.dynamic_axes:
            shapes = tuple(network.dynamic_axes[name] for name in feed)
            # The text models take all of their inputs as one variadic argument.
            options["dynamic_shapes"] = shapes if len(shapes) == 1 else (shapes,)
    torch.onnx.export(
        network.module,
        to_tensors(feed),
        path,
        input_names=list(feed),
        output_names=network.output_names,
        dynamo=dynamo,
        **options,
    )


def run_torch(network: Network, feed: Feed) -> list[Array]:
    with torch.no_grad():
        result = network.module(*to_tensors(feed))
    return [tensor.numpy() for tensor in (result if isinstance(result, tuple) else [result])]


def verify(model: Model, network: Network, path: Path) -> str:
    """Exits unless the file is a faithful export on which a comparison can fail."""
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    error = 0.0
    for sizes in model.sizes:
        if sizes.get("past") == 0:
            # Left padding attends to nothing, and there dynamo's attention is not PyTorch's.
            sizes = {**sizes, "padding": 0}
        feed = model.inputs(sizes)
        outputs = session.run(None, feed)
        error = max(error, model_zoo.relative_error(outputs, run_torch(network, feed)))
        if error > model.tolerance:
            sys.exit(f"{model.name}: {error:.1e} from PyTorch at {model_zoo.describe(sizes)}")

    first, second = (session.run(None, model.inputs(model.sizes[0], seed))[0] for seed in (0, 1))
    largest, change = np.abs(first).max(), model_zoo.relative_error([second], [first])
    summary = f"largest output {largest:.3g}, which another input moves by {change:.0%}"
    if largest < 1e-2 or change < 50 * model.tolerance:
        sys.exit(f"{model.name}: too weak to test with: {summary}")
    return f"{error:.1e} from PyTorch; {summary}"


def write(model: Model, folder: Path) -> str:
    """Writes the model's files and returns a line about them."""
    path = model.path(folder)
    if model.detects_voice:
        silero.write_speech(model, folder)
    if model.name in published.NAMES:
        return published.fetch(model.name, path)
    network = torch_models.build(model.name.removesuffix("_dynamo"))
    network.module.eval()
    export(model, network, path, dynamo=model.name.endswith("_dynamo"))
    return "untrained" if model.is_only_timed else verify(model, network, path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    model_zoo.add_names_argument(parser)
    parser.add_argument("--out", type=Path, required=True, help="the folder to write to")
    args = parser.parse_args()
    models = model_zoo.select(args.names)
    if converted := [model.name for model in models if model.conversion]:
        parser.error(f"quantize_models.py writes {', '.join(converted)}")

    args.out.mkdir(parents=True, exist_ok=True)
    for model in models:
        with tempfile.TemporaryDirectory(dir=args.out) as staging:
            summary = write(model, Path(staging))
            for file in list(Path(staging).iterdir()):
                file.replace(args.out / file.name)
        print(f"{model.name}: {summary}", flush=True)


if __name__ == "__main__":
    main()
