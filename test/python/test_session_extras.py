"""The parts of ONNX Runtime's interface that libraries reach for, beyond `run`."""

import gc
import json
import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from plugged import CUBED, INVERTED, X, custom_op, model
from sample import FEED, MODEL, TOTAL

import rlx

both = pytest.mark.parametrize("runtime", [rlx, onnxruntime], ids=["rlx", "onnxruntime"])
SCALED = model("y = Mul(x, w)", more="<float[3] w = {1, 1, 1}>")


@both
def test_the_model_path(runtime, tmp_path):
    (tmp_path / "m.onnx").write_bytes(MODEL)
    assert runtime.InferenceSession(tmp_path / "m.onnx")._model_path == str(tmp_path / "m.onnx")
    assert runtime.InferenceSession(MODEL)._model_path is None


def test_providers_as_one_string():
    session = rlx.InferenceSession(MODEL, providers="CPUExecutionProvider")
    assert session.get_providers() == ["CPUExecutionProvider"]


@both
def test_a_bound_output_beside_one_that_depends_on_data(runtime):
    source = model("y = Relu(x) z = NonZero(y)", outputs="float[n, 3] y, int64[2, ?] z")
    session = runtime.InferenceSession(source)
    y = runtime.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32, "cpu", 0, vendor_id=0)
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_ortvalue_output("y", y)
    binding.bind_output("z")
    first, second = binding.get_outputs()
    assert (first.data_ptr(), second.has_value()) == (y.data_ptr(), False)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(y.numpy(), np.maximum(X, 0))
    np.testing.assert_array_equal(binding.get_outputs()[1].numpy(), np.nonzero(X > 0))


def test_a_dlpack_capsule():
    array = X.copy()
    value = rlx.OrtValue.from_dlpack(array.__dlpack__())
    assert (value.data_ptr(), value.shape()) == (array.ctypes.data, [2, 3])


@both
def test_add_initializer(runtime, tmp_path):
    proto = onnx.load_from_string(model("t = Mul(x, w) y = Add(t, b)"))
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(X[1], name) for name in "wb")
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    options, weights = runtime.SessionOptions(), runtime.OrtValue.ortvalue_from_numpy(X[0])
    options.add_initializer("w", weights)
    options.add_initializer("of another model", weights)
    session = runtime.InferenceSession(tmp_path / "m.onnx", options)
    for each in [session, *([pickle.loads(pickle.dumps(session))] if runtime is rlx else [])]:
        np.testing.assert_array_equal(each.run(None, {"x": X})[0], X * X[0] + X[1])


def test_an_initializer_of_another_type():
    options = rlx.SessionOptions()
    options.add_initializer("w", rlx.OrtValue.ortvalue_from_numpy(X))
    with pytest.raises(
        rlx.InvalidError, match=r"'w' is f32\[3\], but its replacement is f32\[2, 3"
    ):
        rlx.InferenceSession(SCALED, options)


@both
def test_profiling(runtime, tmp_path):
    options = runtime.SessionOptions()
    assert runtime.InferenceSession(MODEL, options).end_profiling() == ""
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "run")
    session = runtime.InferenceSession(model('["a\\"b"] y = Softmax(x)'), options)
    for _ in range(3):
        session.run(None, {"x": X})
    path = Path(session.end_profiling())
    assert path.parent == tmp_path and path.name.startswith("run_") and path.suffix == ".json"
    events = json.loads(path.read_text())
    assert {event["ph"] for event in events} == {"X"}
    runs = [event for event in events if event["name"] == "model_run"]
    nodes = [event for event in events if event["name"] == 'a"b_kernel_time']
    assert len(runs) == len(nodes) == 3
    for run, node in zip(runs, nodes, strict=True):
        assert (run["cat"], node["cat"]) == ("Session", "Node")
        assert run["ts"] <= node["ts"] <= run["ts"] + run["dur"] + 1
        assert "softmax" in node["args"]["op_name"].lower()


def test_a_profile_is_written_when_its_session_ends(tmp_path):
    options = rlx.SessionOptions(enable_profiling=True, profile_file_prefix=str(tmp_path / "run"))
    for _ in range(2):
        rlx.InferenceSession(MODEL, options).run(None, FEED)
    gc.collect()
    assert ["model_run" in path.read_text() for path in tmp_path.iterdir()] == [True, True]


def test_onnx_runtimes_own_values():
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(each) for name, each in FEED.items()}
    (total,) = rlx.InferenceSession(MODEL).run(["total"], values, onnxruntime.RunOptions())
    np.testing.assert_array_equal(total, TOTAL)


def test_the_fallback_can_be_asked_for_from_outside(monkeypatch):
    monkeypatch.setenv("RLX_FALLBACK", "ORT")
    with pytest.warns(UserWarning, match="(?s)leaves to rlx the parts.*'odd'"):
        session = rlx.InferenceSession(INVERTED)
    expected = onnxruntime.InferenceSession(INVERTED).run(None, {"x": X})
    np.testing.assert_allclose(session.run(None, {"x": X}), expected, rtol=1e-4)


@pytest.mark.filterwarnings("ignore:the model runs in ONNX Runtime")
def test_the_fallback_takes_any_values_and_custom_ops(tmp_path):
    options = rlx.SessionOptions()
    options.add_session_config_entry("rlx.fallback", "ort")
    options.register_custom_ops_library(custom_op(tmp_path))
    (y,) = rlx.InferenceSession(CUBED, options).run(None, {"x": X})
    np.testing.assert_array_equal(y, np.maximum(X, 0) ** 3 + X)

    body = (
        "x = Cast<to=1>(s) c = tests.Cube(x) n = Neg(c) t = Cast<to=8>(n) y = SequenceConstruct(c)"
    )
    first = rlx.InferenceSession(
        model(body, "string[n] s", "string[n] t, seq(float[n]) y"), options
    )
    for session in (first, pickle.loads(pickle.dumps(first))):
        assert [each.type for each in session.get_outputs()] == [
            "tensor(string)",
            "seq(tensor(float))",
        ]
        assert session.get_modelmeta().graph_name == "m"
        t, (y,) = session.run(None, {"s": np.array(["2", "3"], object)})
        assert (t.tolist(), y.tolist()) == (["-8", "-27"], [8, 27])
        with pytest.raises(rlx.InvalidError, match="missing"):
            session.run(None, {})
