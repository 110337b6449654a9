"""OpenVINO behind the part of ONNX Runtime's interface that the benchmark uses."""

import importlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from model_zoo import Array, Feed

# OpenVINO's converter reports usage when it is imported, and nothing here needs it.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
openvino = importlib.import_module("openvino")

VERSION: str = openvino.__version__.split("-")[0]


class Session:
    """A model at its fastest in fp32: compiled for latency, and for the shapes of one feed."""

    def __init__(self, path: Path, threads: int, feed: Feed) -> None:
        core = openvino.Core()
        model = core.read_model(path)
        model.reshape({name: list(array.shape) for name, array in feed.items()})
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            # Pinning would also bind the calling thread, which the other contenders share.
            "ENABLE_CPU_PINNING": False,
        }
        self.request = core.compile_model(model, "CPU", settings).create_infer_request()

    def run(self, output_names: None, input_feed: Mapping[str, Any]) -> list[Array]:
        results = self.request.infer(input_feed, share_inputs=True, share_outputs=True)
        return list(results.to_tuple())
