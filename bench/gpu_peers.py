"""Other runtimes on a GPU, as sessions. Each opener gives None if its package is missing."""

import os
import subprocess
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from model_zoo import Array, Feed
from runners import Session


def open_webgpu(path: Path) -> Session | None:
    """ONNX Runtime with the package onnxruntime-ep-webgpu."""
    if not find_spec("onnxruntime_ep_webgpu"):
        return None
    import onnxruntime
    import onnxruntime_ep_webgpu as plugin

    os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = "1"

    def devices() -> list[Any]:
        return [d for d in onnxruntime.get_ep_devices() if d.ep_name == plugin.get_ep_name()]

    if not devices():
        onnxruntime.register_execution_provider_library("webgpu", plugin.get_library_path())
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_provider_for_devices(devices()[:1], {})
    session: Session = onnxruntime.InferenceSession(path, options)
    return session


class Ncnn:
    """A network of one image, in f32 on ncnn's first Vulkan device."""

    def __init__(self, stem: Path) -> None:
        import ncnn

        self.net = ncnn.Net()
        self.net.opt.use_vulkan_compute = True
        self.net.opt.use_fp16_packed = False
        self.net.opt.use_fp16_storage = False
        self.net.opt.use_fp16_arithmetic = False
        self.net.set_vulkan_device(0)
        self.net.load_param(f"{stem}.ncnn.param")
        self.net.load_model(f"{stem}.ncnn.bin")

    def run(self, output_names: None, input_feed: Mapping[str, Any]) -> list[Array]:
        import ncnn

        (images,) = input_feed.values()
        with self.net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(images[0]).clone())
            return [np.array(extractor.extract("out0")[1])[None]]


def open_ncnn(path: Path, feed: Feed, folder: Path) -> Session | None:
    """pnnx converts the model, in `folder`."""
    converter = find_spec("pnnx")
    shape, *others = (array.shape for array in feed.values())
    if not converter or not find_spec("ncnn") or others or shape[0] != 1:
        return None
    (folder / "net.onnx").unlink(missing_ok=True)
    (folder / "net.onnx").symlink_to(path.absolute())
    sizes = ",".join(map(str, shape))
    program = Path(str(converter.origin)).with_name("pnnx")
    command = [str(program), "net.onnx", f"inputshape=[{sizes}]", "fp16=0"]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return Ncnn(folder / "net")


class Torch:
    """Eager PyTorch in strict f32. As with the others, each run copies its inputs and outputs."""

    def __init__(self, module: Any, device: str) -> None:
        import torch

        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        self.module, self.device = module.to(device), device

    def run(self, output_names: None, input_feed: Mapping[str, Any]) -> list[Array]:
        import torch

        with torch.inference_mode():
            inputs = (torch.from_numpy(array).to(self.device) for array in input_feed.values())
            return [self.module(*inputs).cpu().numpy()]
