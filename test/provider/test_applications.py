"""Real libraries under the launcher. utils/test installs them, in an environment of their own."""

import subprocess

import pytest
from installing import ROOT

PYTHON = ROOT / "build/applications/bin/python"


@pytest.mark.parametrize("name", ["rapidocr", "whisper_vad"])
def test_it_runs_on_rlx_alone_and_gives_the_same_result(name):
    command = [PYTHON, ROOT / "bench/time_applications.py", name, "--rounds=0"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert f"{name} gives ONNX Runtime's result" in result.stdout
