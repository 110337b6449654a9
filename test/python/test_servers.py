"""What a long-lived process with threads, signals and changing files needs of a session."""

import copy
import os
import pickle
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

import rlx

HEADER = '<ir_version: 9, opset_import: ["": 21]> m '
# It makes `n` trips, and no test waits for 2^62.
SPIN = parser.parse_model(
    HEADER
    + """(int64 n, float x) => (float y) {
      y = Loop<body = b (int64 i, bool c, float a) => (bool d, float o) {
          d = Identity(c) o = Neg(a) }>(n, "", x) }"""
).SerializeToString()
ENDLESS, SHORT = {"n": 2**62, "x": 1.0}, {"n": 3, "x": 1.0}
RANDOM = HEADER + "() => (float[50] y) { y = RandomNormal<shape=[50]%s>() }"


def later(action, *arguments):
    threading.Timer(0.2, action, arguments).start()


def test_terminate_stops_a_run():
    session, options = rlx.InferenceSession(SPIN), rlx.RunOptions()
    spare = copy.copy(options)
    later(setattr, options, "terminate", True)
    with pytest.raises(rlx.InvalidError, match="terminate is set"):
        session.run(None, ENDLESS, options)
    assert session.run(None, SHORT, spare) == [-1]
    options.terminate = False
    assert session.run(None, SHORT, options) == [-1]


def in_new_python(code, tmp_path):
    (tmp_path / "spin.onnx").write_bytes(SPIN)
    start = f"""import os, signal, threading, time, rlx
session, ENDLESS, SHORT = rlx.InferenceSession("spin.onnx"), {ENDLESS}, {SHORT}
"""
    done = subprocess.run(
        [sys.executable, "-c", start + code],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_ctrl_c_stops_a_run(tmp_path):
    code = """signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    session.run(None, ENDLESS)
except KeyboardInterrupt:
    print(*session.run(None, SHORT))"""
    assert in_new_python(code, tmp_path) == "-1.0\n"


def test_a_fork_does_not_wait_for_a_run(tmp_path):
    code = """threading.Thread(target=session.run, args=[None, ENDLESS], daemon=True).start()
time.sleep(0.2)
if os.fork() == 0:
    print(*session.run(None, SHORT), flush=True)
    os._exit(0)
os.wait()"""
    assert in_new_python(code, tmp_path) == "-1.0\n"


@pytest.mark.parametrize("work", ["session.run(None, SHORT)", "rlx.InferenceSession('spin.onnx')"])
def test_exit_while_threads_are_inside(work, tmp_path):
    code = f"""def repeat():
    while True:
        {work}
for _ in range(3):
    threading.Thread(target=repeat, daemon=True).start()
time.sleep(0.3)
print("leaving")"""
    assert in_new_python(code, tmp_path) == "leaving\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_compile_leaves_no_file(number, tmp_path):
    (tmp_path / "m.onnx").write_bytes(SPIN)
    # By the time that the linker runs, there are two temporary files.
    (tmp_path / "linker").write_text(f"#!/bin/sh\nkill -{number.value} $PPID\nsleep 1\n")
    (tmp_path / "linker").chmod(0o755)
    command = Path(os.environ.get("RLX", Path(__file__).parents[2] / "build/bin/rlx")).absolute()
    done = subprocess.run(
        [command, "compile", "m.onnx", "-o", "m.so", "--linker", "./linker"],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    assert done.returncode == -number
    assert sorted(file.name for file in tmp_path.iterdir()) == ["linker", "m.onnx"]


def draws(attributes=""):
    session = rlx.InferenceSession(parser.parse_model(RANDOM % attributes).SerializeToString())
    return [session.run(None, {})[0].tobytes() for _ in range(3)]


def test_each_run_and_each_session_draws_anew(tmp_path):
    code = f"""import onnx.parser
for _ in range(2):
    session = rlx.InferenceSession(onnx.parser.parse_model({RANDOM % ""!r}).SerializeToString())
    print(*(session.run(None, {{}})[0][0] for _ in range(3)))"""
    assert len(set(in_new_python(code, tmp_path).split())) == 6


def test_a_seed_makes_a_sessions_draws_repeatable():
    first = draws(", seed=4.0")
    assert len(set(first)) == 3
    assert draws(", seed=4.0") == first


def test_set_seed_does_so_for_nodes_without_one(tmp_path):
    code = f"""import onnx.parser
rlx.set_seed(5)
session = rlx.InferenceSession(onnx.parser.parse_model({RANDOM % ""!r}).SerializeToString())
for _ in range(2):
    print(session.run(None, {{}})[0][0])"""
    printed = in_new_python(code, tmp_path)
    assert len(set(printed.split())) == 2
    assert in_new_python(code, tmp_path) == printed


def with_external_weights(folder, rows):
    """A call in which `a` has one element needs a variant."""
    graph = (
        "(float[n] a, float[m] b) => (float[] y) { s = Add(a, b) r = Gather(w, i) y = Mul(s, r) }"
    )
    model = parser.parse_model(HEADER + graph)
    weights = numpy_helper.from_array(np.full(rows, 2, np.float32), "w")
    model.graph.initializer.extend([weights, numpy_helper.from_array(np.array([0]), "i")])
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="w.bin")
    return folder / "m.onnx"


LATE = {"a": np.float32([1]), "b": np.float32([1, 2])}


@pytest.mark.parametrize("content", [b"", bytes(400_000)], ids=["truncated", "overwritten"])
def test_a_session_keeps_its_weights(content, tmp_path):
    session = rlx.InferenceSession(with_external_weights(tmp_path, 100_000))
    pickled = pickle.dumps(session)
    (tmp_path / "w.bin").write_bytes(content)
    os.utime(tmp_path / "w.bin", (1, 1))
    for each in (session, pickle.loads(pickled)):
        assert each.run(None, LATE)[0].tolist() == [4, 6]
    with pytest.raises(rlx.InvalidError, match=r"w\.bin' has changed"):
        pickle.dumps(session)


@pytest.mark.parametrize("load", [str, rlx.Graph.load])
def test_a_mapped_file_that_changes_is_an_error(load, tmp_path):
    session = rlx.InferenceSession(load(with_external_weights(tmp_path, 17_000_000)))
    (tmp_path / "w.bin").write_bytes(b"")
    assert session.run(None, {"a": LATE["b"], "b": LATE["b"]})[0].tolist() == [4, 8]
    with pytest.raises(rlx.InvalidError, match=r"w\.bin' were overwritten"):
        session.run(None, LATE)


def test_bytes_find_their_external_data(tmp_path):
    options = rlx.SessionOptions()
    key = "session.model_external_initializers_file_folder_path"
    options.add_session_config_entry(key, str(tmp_path))
    session = rlx.InferenceSession(with_external_weights(tmp_path, 1000).read_bytes(), options)
    assert session.run(None, LATE)[0].tolist() == [4, 6]


def test_bound_memory_packs_4_bit_elements():
    graph = """(int4[5] x) => (float[5] y, int4[5] z) <float s = {1}> {
        y = DequantizeLinear(x, s) z = QuantizeLinear<output_dtype=22>(y, s) }"""
    session = rlx.InferenceSession(parser.parse_model(HEADER + graph).SerializeToString())
    packed, room = np.uint8([0x21, 0xF3, 0x05]), np.full(5, 99, np.uint8)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, onnx.TensorProto.INT4, [5], packed.ctypes.data)
    binding.bind_output("y")
    binding.bind_output("z", "cpu", 0, onnx.TensorProto.INT4, [5], room.ctypes.data)
    session.run_with_iobinding(binding)
    assert binding.get_outputs()[0].numpy().tolist() == [1, 2, 3, -1, 5]
    assert room.tolist() == [*packed, 99, 99]


@pytest.mark.filterwarnings("ignore:the model runs in ONNX Runtime")
def test_the_fallback_passes_f8e8m0_on():
    header = '<ir_version: 12, opset_import: ["": 24, "ai.onnx.ml": 3]> m '
    graph = """(float8e8m0[2] x) => (float[2] y) {
        f = Cast<to=1>(x) y = ai.onnx.ml.Scaler<offset=[0.0], scale=[3.0]>(f) }"""
    options = rlx.SessionOptions()
    options.add_session_config_entry("rlx.fallback", "ort")
    session = rlx.InferenceSession(parser.parse_model(header + graph).SerializeToString(), options)
    assert session.get_inputs()[0].type == "tensor(float8e8m0)"
    assert session.run(None, {"x": [1.0, 4.0]})[0].tolist() == [3, 12]
