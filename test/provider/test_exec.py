"""`rlx exec`, and a C program on ONNX Runtime's API."""

import os
import re
import signal
import subprocess

import pytest
from conftest import RLX
from plugged import INVERTED, ORT_LIBRARY, WHOLE, compiled, model

import rlx

ANSWER = "2 -2 6\n"
ON_RLX = r"rlx: summary: \S*m.onnx: 2 of 2 nodes on rlx: 1 calls, [0-9.]+ s\n"


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    (folder / "libonnxruntime.so.1").symlink_to(ORT_LIBRARY)
    return compiled("program.c", folder / "program", ORT_LIBRARY, f"-Wl,-rpath,{folder}")


@pytest.fixture
def run(tmp_path):
    (tmp_path / "m.onnx").write_bytes(WHOLE)
    (tmp_path / "split.onnx").write_bytes(INVERTED)

    def run(*command, **variables):
        env = os.environ | variables
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def test_a_program_adds_the_provider_itself(run, linked):
    result = run(linked, "m.onnx", "--provider", rlx.provider_library())
    assert result.stdout == ANSWER
    assert re.fullmatch(ON_RLX, result.stderr)


def test_an_unchanged_program(run, linked):
    quiet = run(RLX, "exec", linked, "m.onnx")
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, ANSWER, "")
    result = run(RLX, "exec", "sh", "-c", f"{linked} m.onnx", RLX_SUMMARY="1", RLX_THREADS="2")
    assert result.stdout == ANSWER
    assert re.fullmatch(ON_RLX, result.stderr)


def test_a_program_that_loads_the_library(run, tmp_path):
    program = compiled("program.c", tmp_path / "program", f'-DLOADED_FROM="{ORT_LIBRARY}"')
    result = run(RLX, "exec", program, "m.onnx", RLX_SUMMARY="1")
    assert result.stdout == ANSWER
    assert re.fullmatch(ON_RLX, result.stderr)


def test_a_split_model_is_named(run, linked):
    result = run(RLX, "exec", linked, "split.onnx")
    assert result.stdout == run(linked, "split.onnx").stdout != ""
    assert re.fullmatch(
        r"rlx: split.onnx runs partly in ONNX Runtime: node 'odd'.*\n", result.stderr
    )


def test_a_session_that_cannot_have_the_provider_still_works(run, linked, tmp_path):
    result = run(RLX, "exec", linked, "m.onnx", "--save", "optimized.onnx")
    assert result.stdout == ANSWER
    assert re.fullmatch(r"rlx: m.onnx runs in ONNX Runtime: .*\n", result.stderr)
    assert (tmp_path / "optimized.onnx").stat().st_size > 0


def test_replaced_weights_are_honoured(run, linked, tmp_path):
    (tmp_path / "m.onnx").write_bytes(model("y = Mul(x, w)", more="<float[1, 3] w = {2, 2, 2}>"))
    assert run(RLX, "exec", linked, "m.onnx", "--replace", "w").stdout == "1 4 9\n"


def test_errors_stay_the_programs_own(run, linked):
    ours, theirs = run(RLX, "exec", linked, "absent.onnx"), run(linked, "absent.onnx")
    assert (ours.returncode, ours.stderr) == (3, theirs.stderr)


def test_arguments_and_signals_are_the_programs_own(run):
    words = ["--help", "@m.onnx", "", "--", "a b"]
    assert run(RLX, "exec", "--", "printf", "[%s]", *words).stdout == "".join(
        f"[{w}]" for w in words
    )
    assert run(RLX, "exec", "sh", "-c", "kill -PIPE $$").returncode == -signal.SIGPIPE


def test_a_missing_program(run):
    result = run(RLX, "exec", "./absent")
    assert result.returncode == 1
    assert result.stderr == "rlx: error: cannot run './absent': No such file or directory\n"
    assert run(RLX, "exec").returncode == 1
