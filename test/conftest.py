"""Fixtures that drive the rlx command, and a published model."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from onnx import numpy_helper

RLX = Path(os.environ.get("RLX", Path(__file__).parents[1] / "build/bin/rlx")).absolute()
MINILM = "Xenova/all-MiniLM-L6-v2"

# This turns the cache off. A test that needs one names its own folder.
os.environ["RLX_CACHE_MB"] = "0"


class Command:
    """Runs rlx in a scratch folder. A model is a ModelProto or a path."""

    def __init__(self, folder, flags=()):
        self.folder = folder
        self.flags = flags

    def call(self, verb, model, *arguments, status=0):
        if isinstance(model, onnx.ModelProto):
            (self.folder / "model.onnx").write_bytes(model.SerializeToString())
            model = "model.onnx"
        result = subprocess.run(
            [RLX, verb, model, *arguments], cwd=self.folder, capture_output=True, text=True
        )
        assert result.returncode == status, result.stderr
        return result

    def convert(self, model, *arguments):
        return self.call("convert", model, *arguments).stdout

    def run(self, model, **feed):
        outputs = self.folder / "outputs"
        shutil.rmtree(outputs, ignore_errors=True)
        self.call("run", model, *self.save(feed), *self.flags, "-o", outputs, "--format", "pb")
        paths = (outputs / f"output_{i}.pb" for i in range(len(list(outputs.iterdir()))))
        return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]

    def error(self, model, **feed):
        """The message of a run that must fail."""
        return self.call("run", model, *self.save(feed), *self.flags, status=1).stderr

    def save(self, feed):
        for index, (name, array) in enumerate(feed.items()):
            path = self.folder / f"input_{index}.pb"
            onnx.save_tensor(numpy_helper.from_array(np.asarray(array)), path)
            yield f"{name}={path}"


@pytest.fixture
def rlx(tmp_path):
    return Command(tmp_path)


@pytest.fixture(params=["--evaluate", "-O0", "-O2"], ids=lambda flag: flag.strip("-"))
def engine(request, tmp_path):
    """The command on the evaluator, and with none and all of the portable passes.

    -O1 is one of those passes alone, and -O3 changes only large matmuls.
    """
    return Command(tmp_path, [request.param])


@pytest.fixture(scope="session")
def minilm_path():
    try:
        hf_hub_download(MINILM, "tokenizer.json")
        return hf_hub_download(MINILM, "onnx/model.onnx")
    except LocalEntryNotFoundError as error:
        # A hub that answers with an error was reached.
        if isinstance(error.__cause__, HfHubHTTPError):
            raise
        pytest.skip(f"the Hugging Face hub cannot be reached: {error.__cause__ or error}")
