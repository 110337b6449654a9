"""`python -m rlx` and `rlx.install()`, around programs that know only ONNX Runtime."""

import os
import re
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest
from installing import BUILD
from plugged import CUBED, INVERTED, WHOLE, custom_op, model

PRELUDE = """
import numpy as np, onnxruntime as ort
X = np.array([[1, -2, 3], [4, 5, -6]], np.float32)
Y = np.maximum(X, 0) + X
def check(session, expected=Y, x=X):
    np.testing.assert_allclose(session.run(None, {"x": x})[0], expected, rtol=1e-4, strict=True)
"""
# Only the tests look inside, to wait without guessing a time.
UNTIL_SWITCHED = """
import time
def until_switched(session, *args):
    check(session, *args)
    while not session._rlx.is_serving and not session._rlx.is_settled:
        time.sleep(0.01)
    check(session, *args)
"""


@pytest.fixture
def launch(tmp_path):
    """Gives the lines on standard error, without their times."""
    (tmp_path / "m.onnx").write_bytes(WHOLE)

    def launch(code, *command, status=0, prelude=PRELUDE, **variables):
        (tmp_path / "app.py").write_text(prelude + textwrap.dedent(code))
        settings = {"RLX_SUMMARY": "1", "RLX_BACKGROUND": "0", "RLX_CACHE_DIR": tmp_path / "cache"}
        result = subprocess.run(
            [sys.executable, *(command or ["-m", "rlx", "app.py"])],
            cwd=tmp_path,
            env=os.environ | settings | variables,
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stderr
        launch.output = result.stdout
        return re.sub(r" in [0-9.]+ s", "", result.stderr).splitlines()

    return launch


def summary(text, name="m.onnx"):
    return f"rlx: summary: {name}: {text}"


@pytest.mark.parametrize("how", [["app.py"], ["-m", "app"]])
def test_the_program_sees_what_it_would_alone(launch, how):
    code = """
    import sys
    check(ort.InferenceSession("m.onnx"))
    print(__name__, sys.argv, sys.path, sys.flags.optimize, ort.__file__)
    sys.exit(7)
    """
    assert launch(code, "-O", *how, "--help", "a b", status=7) == []
    alone = launch.output
    for flags in (["-O", "-m", "rlx"], ["-Omrlx"]):
        assert launch(code, *flags, *how, "--help", "a b", status=7) == [summary("1 call on rlx")]
        assert launch.output == alone


@pytest.mark.parametrize("first", ["", "from onnxruntime import InferenceSession\n"])
def test_install(launch, first):
    prelude = first + "import rlx\nrlx.install()\nrlx.install()\n" + PRELUDE
    code = """
    import onnxruntime.capi.onnxruntime_pybind11_state, onnxruntime.quantization
    class Mine(ort.InferenceSession):
        def run(self, names, feed):
            return super().run(output_names=names, input_feed=feed, run_options=ort.RunOptions())
    check(Mine("m.onnx", ort.SessionOptions(), ["CPUExecutionProvider"]))
    """
    assert launch(code, "app.py", prelude=prelude) == [summary("1 call on rlx")]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver", "subprocess"])
def test_children_follow(launch, method):
    code = f"""
    import multiprocessing, subprocess, sys
    def work():
        check(ort.InferenceSession("m.onnx"))
    if __name__ == "__main__" and {method!r} == "subprocess":
        subprocess.run([sys.executable, "-c", "import app; app.work()"], check=True)
    elif __name__ == "__main__":
        child = multiprocessing.get_context({method!r}).Process(target=work)
        child.start()
        child.join()
        sys.exit(child.exitcode)
    """
    assert launch(code) == [summary("1 call on rlx")]


def test_the_users_sitecustomize_still_runs(launch, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("print('mine')")
    launch("", PYTHONPATH=tmp_path / "site")
    assert launch.output.endswith("mine\n")


def test_each_way_to_run(launch):
    code = """
    import queue
    session = ort.InferenceSession("m.onnx")
    value = ort.OrtValue.ortvalue_from_numpy(X)
    check(session, x=value)
    (result,) = session.run_with_ort_values(["y"], {"x": value})
    assert type(result) is ort.OrtValue and (result.numpy() == Y).all()
    answers = queue.Queue()
    session.run_async(None, {"x": X}, lambda *args: answers.put(args), 5)
    (y,), data, error = answers.get()
    assert (y == Y).all() and (data, error) == (5, "")

    binding, y = session.io_binding(), np.zeros_like(X)
    binding.bind_input("x", "cpu", 0, np.float32, X.shape, X.ctypes.data)
    binding.bind_output(name="y", element_type=1, shape=y.shape, buffer_ptr=y.ctypes.data)
    session.run_with_iobinding(binding)
    assert (y == Y).all()
    binding.clear_binding_outputs()
    binding.bind_ortvalue_input("x", ort.OrtValue.ortvalue_from_numpy(X[:1]))
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    (result,) = binding.get_outputs()
    assert (binding.copy_outputs_to_cpu()[0] == Y[:1]).all() and (result.numpy() == Y[:1]).all()
    session.set_providers(["CPUExecutionProvider"])
    check(session)
    """
    assert launch(code) == [summary("6 calls on rlx")]


def test_a_wrong_call_raises_onnx_runtimes_exception(launch):
    code = """
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument, NoSuchFile
    session = ort.InferenceSession("m.onnx")
    for _ in range(5):
        np.testing.assert_raises(InvalidArgument, session.run, None, {"x": X.astype(int)})
    np.testing.assert_raises(NoSuchFile, ort.InferenceSession, "absent.onnx")
    check(session)
    """
    assert launch(code) == [summary("1 call on rlx")]


def test_a_custom_op_runs_split(launch, tmp_path):
    (tmp_path / "m.onnx").write_bytes(CUBED)
    code = f"""
    options = ort.SessionOptions()
    options.register_custom_ops_library({custom_op(tmp_path)!r})
    session = ort.InferenceSession("m.onnx", options)
    check(session, np.maximum(X, 0) ** 3 + X)
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    assert (binding.copy_outputs_to_cpu()[0] == np.maximum(X, 0) ** 3 + X).all()
    """
    note, last = launch(code)
    assert re.match(r"rlx: m.onnx runs in ONNX Runtime, but for .* node 'odd'", note)
    assert last == summary("2 calls on ONNX Runtime with rlx's provider")
    assert "node 'odd'" in launch(code, status=1, RLX_FALLBACK="none")[-2]


def test_replaced_weights_are_honoured(launch, tmp_path):
    (tmp_path / "m.onnx").write_bytes(model("y = Mul(x, w)", more="<float[3] w = {1, 1, 1}>"))
    code = """
    options, weights = ort.SessionOptions(), ort.OrtValue.ortvalue_from_numpy(X[0])
    options.add_initializer("w", weights)
    check(ort.InferenceSession("m.onnx", options), X * X[0])
    """
    assert launch(code) == [summary("1 call on rlx")]


def test_a_profiled_session_stays(launch):
    code = """
    options = ort.SessionOptions()
    options.enable_profiling = True
    session = ort.InferenceSession("m.onnx", options)
    check(session)
    assert "Relu" in open(session.end_profiling()).read()
    """
    assert launch(code) == [
        "rlx: m.onnx runs in ONNX Runtime: the program profiles it there",
        summary("1 call on ONNX Runtime"),
    ]


@pytest.mark.parametrize("megabytes", ["0", "100"])
def test_calls_switch_once_rlx_is_ready(launch, megabytes):
    code = UNTIL_SWITCHED + "until_switched(ort.InferenceSession('m.onnx'))"
    found = launch(code, RLX_BACKGROUND="", RLX_CACHE_MB=megabytes)
    assert found == [summary("1 call on rlx, 1 call on ONNX Runtime")]


def test_a_late_variant_is_compiled_in_the_background_too(launch, tmp_path):
    (tmp_path / "m.onnx").write_bytes(model("y = Squeeze(x)", outputs="float[] y"))
    code = "session = ort.InferenceSession('m.onnx')\n"
    code += "until_switched(session, X)\nuntil_switched(session, X[0], X[:1])"
    found = launch(UNTIL_SWITCHED + code, RLX_BACKGROUND="", RLX_CACHE_MB="100")
    assert found == [summary("2 calls on rlx, 2 calls on ONNX Runtime")]


@pytest.mark.parametrize("padding", [0, 2 << 20], ids=["small", "large"])
@pytest.mark.parametrize("change", ["os.remove(path)", "open(path, 'wb').write(other)"])
def test_the_file_may_change_afterwards(launch, tmp_path, padding, change):
    # A field of the model: its doc string.
    text = b"\x32\x80\x80\x80\x01" + b" " * padding if padding else b""
    (tmp_path / "m.onnx").write_bytes(WHOLE + text)
    (tmp_path / "other.onnx").write_bytes(model("r = Relu(x) y = Sub(r, x)") + text)
    code = "import os\npath, other = 'm.onnx', open('other.onnx', 'rb').read()\n"
    code += f"session = ort.InferenceSession(path)\n{change}\nuntil_switched(session)"
    found = launch(UNTIL_SWITCHED + code, RLX_BACKGROUND="", RLX_CACHE_MB="100")
    is_lost = padding and "write" in change
    assert found[-1].endswith("2 calls on ONNX Runtime" if is_lost else "1 call on ONNX Runtime")


def test_a_short_programs_compile_reaches_the_cache(launch, tmp_path):
    code = "check(ort.InferenceSession('m.onnx'))"
    assert launch(code, RLX_BACKGROUND="1", RLX_CACHE_MB="100") == [
        summary("1 call on ONNX Runtime")
    ]
    # A hang fails the test.
    while not list(tmp_path.glob("cache/*.rlxcache")):
        time.sleep(0.05)
    launch(code, RLX_CACHE_MB="100")
    assert len(list(tmp_path.glob("cache/*.rlxcache"))) == 1


def test_a_short_program_learns_what_rlx_cannot_take(launch, tmp_path):
    (tmp_path / "m.onnx").write_bytes(INVERTED)
    code = "ort.InferenceSession('m.onnx').run(None, {'x': X})"
    (line,) = launch(code, RLX_BACKGROUND="1", RLX_SUMMARY="0")
    assert re.match(r"rlx: m.onnx runs in ONNX Runtime.* node 'odd'", line)


def test_the_alias_serves_without_onnx_runtime(launch, tmp_path):
    (tmp_path / "only").mkdir()
    for package in Path(np.__file__).parents[1].glob("numpy*"):
        (tmp_path / "only" / package.name).symlink_to(package)
    prelude = "import sys\nsys.path[:] = [p for p in sys.path if 'site-packages' not in p]\n"
    prelude += f"sys.path += ['only', {str(BUILD / 'python')!r}]\n" + PRELUDE
    code = """
    import pickle
    from onnxruntime.capi import _pybind_state
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
    assert not hasattr(ort, "__file__") and _pybind_state.get_available_providers()
    session = ort.InferenceSession("m.onnx", providers=ort.get_available_providers())
    check(session)
    np.testing.assert_raises(InvalidArgument, session.run, None, {})
    assert pickle.loads(pickle.dumps(session)).get_inputs()[0].name == "x"
    """
    assert launch(code, prelude=prelude)[0] == summary("1 call on rlx")


@pytest.mark.parametrize("name", ["RLX_THREADS", "RLX_PRECISION", "RLX_FALLBACK", "RLX_BACKGROUND"])
def test_a_wrong_variable_is_named(launch, name):
    (line,) = launch("", status=1, **{name: "lots"})
    assert re.fullmatch(f"rlx: error: {name} should be .*, found 'lots'", line)


def test_threads_come_from_the_environment(launch):
    code = """
    import os
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession("m.onnx", options)
    print(len(os.listdir("/proc/self/task")))
    """
    counts = []
    for threads in ("", " 6\r"):
        launch(code, RLX_THREADS=threads)
        counts.append(int(launch.output))
    assert counts[1] - counts[0] == 5
