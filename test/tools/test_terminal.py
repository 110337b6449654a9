"""What the command shows on a terminal, and what it does with a closed pipe."""

import contextlib
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest
from conftest import RLX

MODEL = Path(__file__).parents[2] / "examples/digits/digits.onnx"
SLOW = [RLX, "bench", MODEL, MODEL.with_name("images.npy"), "--threads", "1", "--seconds", "1.5"]
COMMANDS = ["run", "bench", "profile", "compile", "inspect", "convert", "hash", "cache"]


def test_progress_shows_only_on_a_terminal():
    screen, terminal = pty.openpty()
    with subprocess.Popen(SLOW, stdout=subprocess.DEVNULL, stderr=terminal):
        os.close(terminal)
        assert subprocess.run(SLOW, capture_output=True, check=True).stderr == b""
        shown = b""
        with contextlib.suppress(OSError):
            while part := os.read(screen, 4096):
                shown += part
    os.close(screen)
    assert re.fullmatch(rb"((\rrlx: \w+, [1-9]\d* s)+\r {19,}\r)+", shown)
    assert b"measuring" in shown


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(command):
    text = subprocess.check_output([RLX, command, "--help"], text=True)
    assert text.split("EXAMPLES:\n")[1].startswith(f"  rlx {command}")


@pytest.mark.parametrize("words", [["--help"], ["--version"], ["run", "--help"]])
def test_help_that_cannot_be_written(words):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([RLX, *words], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([RLX, *words], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert result.stderr.startswith(b"rlx: error: cannot write to standard output")
