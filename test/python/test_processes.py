"""Sessions in pickles and in forked children, and those that fall back."""

import multiprocessing
import pickle
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import parser
from sample import FEED, MODEL, TOTAL, X, Y, assert_equal

import rlx

HEADER = '<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1], producer_name: "tests">'
SQUARE = parser.parse_model(
    HEADER + "m (float[n, n] x) => (float[n, n] y) { y = MatMul(x, x) }"
).SerializeToString()
FOREIGN = parser.parse_model(
    HEADER
    + """m (float[n, n] x) => (float[n, n] y) {
      s = MatMul(x, x)
      k = Constant<value_int=-256>()
      [odd] y = com.microsoft.Trilu(s, k)
    }"""
).SerializeToString()
ONES = {"x": np.ones((256, 256), np.float32)}

pytestmark = pytest.mark.filterwarnings("ignore:the model runs in ONNX Runtime")


def options(threads=2, **entries):
    chosen = rlx.SessionOptions(intra_op_num_threads=threads)
    for key, value in entries.items():
        chosen.add_session_config_entry(f"rlx.{key}", value)
    return chosen


def squares(session):
    return (session.run(None, ONES)[0] == 256).all()


def test_fallback():
    with pytest.raises(rlx.UnsupportedError, match="node 'odd'"):
        rlx.InferenceSession(FOREIGN)
    with pytest.warns(UserWarning, match=r"(?s)runs in ONNX Runtime.*node 'odd'"):
        session = rlx.InferenceSession(FOREIGN, options(fallback="ort"))
    assert squares(session)
    assert session.get_outputs() == [rlx.NodeArg("y", "tensor(float)", ["n", "n"])]
    assert session.get_modelmeta().producer_name == "tests"
    with pytest.raises(rlx.InvalidError, match='"x" is missing'):
        session.run(None, {})

    target = rlx.OrtValue.ortvalue_from_shape_and_type([256, 256], np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("x", ONES["x"])
    binding.bind_ortvalue_output("y", target)
    session.run_with_iobinding(binding)
    assert (target.numpy() == 256).all()


@pytest.mark.parametrize("form", ["bytes", "graph", "path", "external"])
def test_a_pickle_holds_the_model_and_the_options(form, tmp_path):
    path = tmp_path / "m.onnx"
    proto = onnx.load_from_string(MODEL)
    proto.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.float32([10]), "bias"))
    onnx.save(proto, path, save_as_external_data=form == "external", size_threshold=0)
    chosen = options()
    chosen.add_free_dimension_override_by_name("batch", 2)
    session = rlx.InferenceSession(
        {"bytes": MODEL, "graph": rlx.Graph.load(MODEL)}.get(form, path), chosen
    )
    session.label = "mine"
    chosen.add_free_dimension_override_by_name("batch", 7)
    pickled = pickle.dumps(session)
    for file in tmp_path.iterdir():
        file.unlink()

    copy = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert_equal(copy.run(None, FEED), [TOTAL, -Y])
    assert_equal(copy.run(["total"], {**FEED, "bias": Y[0]}), [X + Y + 1])
    assert copy.get_inputs() == session.get_inputs()
    assert copy.get_inputs()[0].shape == [2, None]
    assert copy.get_modelmeta() == session.get_modelmeta()
    assert (copy.label, copy.get_session_options().intra_op_num_threads) == ("mine", 2)


def test_a_pickle_of_a_fallback(tmp_path):
    path = tmp_path / "m.onnx"
    path.write_bytes(FOREIGN)
    pickled = pickle.dumps(rlx.InferenceSession(path, options(fallback="ort")))
    path.unlink()
    with pytest.warns(UserWarning, match="node 'odd'"):
        assert squares(pickle.loads(pickled))


def test_a_pickle_finds_the_code_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RLX_CACHE_MB", "10")
    monkeypatch.setenv("RLX_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "m.onnx").write_bytes(SQUARE)
    pickled = pickle.dumps(rlx.InferenceSession(tmp_path / "m.onnx"))
    (entry,) = (tmp_path / "cache").iterdir()
    written = entry.stat().st_ino
    assert squares(pickle.loads(pickled))
    assert [file.stat().st_ino for file in entry.parent.iterdir()] == [written]


def test_a_changed_file_is_not_pickled(tmp_path):
    path = tmp_path / "m.onnx"
    path.write_bytes(SQUARE)
    session = rlx.InferenceSession(path)
    path.write_bytes(MODEL)
    with pytest.raises(rlx.InvalidError, match="has changed or gone"):
        pickle.dumps(session)


def test_a_stored_pickle_opens():
    session = pickle.loads((Path(__file__).parent / "Inputs/session-0.1.pickle").read_bytes())
    assert_equal(session.run(None, FEED), [TOTAL, -Y])


def in_child(check):
    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_a_child_gets_threads_of_its_own():
    sessions = [rlx.InferenceSession(SQUARE, options(threads=3))]
    assert squares(sessions[0])

    def check():
        assert squares(sessions[0])
        assert len(list(Path("/proc/self/task").iterdir())) == 3
        sessions.clear()

    in_child(check)
    assert squares(sessions[0])


@pytest.mark.parametrize("model", [SQUARE, FOREIGN], ids=["native", "fallback"])
def test_forks_while_other_threads_run_and_compile(model):
    graph = rlx.Graph.load(SQUARE)
    # The second is idle, so that a child holds its only reference.
    sessions = [rlx.InferenceSession(model, options(fallback="ort")) for _ in range(2)]
    done = threading.Event()

    def repeat(work):
        while not done.is_set():
            work()

    def check():
        assert squares(sessions[0])
        assert squares(rlx.InferenceSession(graph, options()))
        assert squares(rlx.InferenceSession(model, options(fallback="ort")))
        sessions.clear()

    works = [lambda: squares(sessions[0]), lambda: rlx.InferenceSession(graph)]
    threads = [threading.Thread(target=repeat, args=[work]) for work in works]
    for thread in threads:
        thread.start()
    try:
        for _ in range(5):
            in_child(check)
    finally:
        done.set()
        for thread in threads:
            thread.join()
