"""Real libraries under the launcher and `rlx exec`. utils/test installs them."""

import os
import re
import subprocess
import wave

import numpy as np
import pytest
from conftest import RLX
from installing import ROOT, output

import published

PYTHON = ROOT / "build/applications/bin/python"


@pytest.mark.parametrize("name", ["rapidocr", "whisper_vad"])
def test_it_runs_on_rlx_alone_and_gives_the_same_result(name):
    command = [PYTHON, ROOT / "bench/time_applications.py", name, "--rounds=0"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert f"{name} gives ONNX Runtime's result" in result.stdout


def test_sherpa_onnx(tmp_path):
    published.fetch("silero_vad_5", tmp_path / "vad.onnx")
    seconds = np.arange(160_000) / 16000
    phase = 2 * np.pi * np.cumsum(140 + 40 * np.sin(3 * seconds)) / 16000
    buzz = sum(np.sin(k * phase) / k for k in range(1, 12)) * np.maximum(np.sin(2 * seconds), 0)
    with wave.open(str(tmp_path / "in.wav"), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes((6000 * buzz).astype("<i2").tobytes())
    command = [PYTHON.with_name("sherpa-onnx-vad"), "--silero-vad-model=vad.onnx"]
    command += ["--silero-vad-threshold=0.2", "--silero-vad-min-speech-duration=0.03", "in.wav"]
    output(*command, "theirs.wav", cwd=tmp_path)
    result = subprocess.run(
        [RLX, "exec", *command, "ours.wav"],
        cwd=tmp_path,
        env=os.environ | {"RLX_SUMMARY": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert re.search(r"rlx: summary: .*: (\d+) of \1 nodes on rlx: [1-9]\d\d calls", result.stderr)
    speech = (tmp_path / "theirs.wav").read_bytes()
    assert len(speech) > 16000
    assert (tmp_path / "ours.wav").read_bytes() == speech
