"""The same code runs on rlx and on ONNX Runtime."""

import inspect
import queue

import numpy as np
import onnxruntime
import pytest
from sample import FEED, MODEL, TOTAL, X, Y, assert_equal

import rlx


@pytest.fixture(scope="module", params=[rlx, onnxruntime], ids=lambda module: module.__name__)
def runtime(request):
    return request.param


@pytest.fixture(scope="module")
def session(runtime):
    return runtime.InferenceSession(MODEL, providers=[("CPUExecutionProvider", {})])


def public(thing):
    return [name for name in dir(thing) if not name.startswith("_")]


@pytest.mark.parametrize("name", ["InferenceSession", "IOBinding", "OrtValue"])
def test_methods_name_their_parameters_alike(name):
    ours, theirs = getattr(rlx, name), getattr(onnxruntime, name)
    # `run` is native, and has no signature; test_run calls it by keyword.
    for method in set(public(ours)) - {"run", "bind_cache"}:
        found, wanted = (
            [*inspect.signature(getattr(c, method)).parameters] for c in (ours, theirs)
        )
        assert found == wanted[: len(found)], method


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_options_have_the_same_fields_and_defaults(name):
    def fields(options):
        values = {key: getattr(options, key) for key in public(options)}
        return {key: getattr(v, "value", v) for key, v in values.items() if not callable(v)}

    assert fields(getattr(rlx, name)()) == fields(getattr(onnxruntime, name)())


@pytest.mark.parametrize("name", ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"])
def test_enumerations_agree(name):
    theirs = getattr(onnxruntime, name).__members__
    assert getattr(rlx, name).__members__ == {key: int(value) for key, value in theirs.items()}


def test_module_functions(runtime):
    runtime.set_default_logger_severity(3)
    runtime.set_default_logger_verbosity(0)
    runtime.disable_telemetry_events()
    assert "CPUExecutionProvider" in runtime.get_available_providers()
    assert "CPUExecutionProvider" in runtime.get_all_providers()
    assert runtime.get_device() == "CPU"
    assert runtime.get_version_string() == runtime.__version__


def test_description(session):
    def described(ports):
        return [(port.name, port.type, port.shape) for port in ports]

    floats, rows, column = "tensor(float)", ["batch", None], ["batch", 1]
    assert described(session.get_inputs()) == [("x", floats, rows), ("y", floats, column)]
    assert described(session.get_outputs()) == [
        ("total", floats, rows),
        ("negated", floats, column),
    ]
    assert described(session.get_overridable_initializers()) == [("bias", floats, [1])]
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert session.get_provider_options() == {"CPUExecutionProvider": {}}
    meta = session.get_modelmeta()
    assert {name: getattr(meta, name) for name in public(meta)} == {
        "producer_name": "tests",
        "graph_name": "sample",
        "domain": "org.rlx",
        "description": "Two sums",
        "graph_description": "",
        "version": 3,
        "custom_metadata_map": {"labels": "a,b"},
    }


def test_run(runtime, session):
    assert_equal(session.run(None, FEED), [TOTAL, -Y])
    assert_equal(session.run([], FEED), [TOTAL, -Y])
    assert_equal(session.run(("negated", "total"), FEED), [-Y, TOTAL])
    options = runtime.RunOptions()
    outputs = session.run(output_names=["total"], input_feed=FEED, run_options=options)
    assert_equal(outputs, [TOTAL])
    options.terminate = True
    with pytest.raises(Exception, match="terminate"):
        session.run(None, FEED, options)


def test_feeds(runtime, session):
    value = runtime.OrtValue.ortvalue_from_numpy(Y)
    assert_equal(session.run(["total"], {"x": X.astype(int).tolist(), "y": value}), [TOTAL])
    assert_equal(session.run(["total"], FEED | {"bias": None}), [TOTAL])
    assert_equal(session.run(["total"], FEED | {"bias": np.zeros(1, np.float32)}), [X + Y])


def test_run_async(runtime):
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 2
    session, results = runtime.InferenceSession(MODEL, options), queue.Queue()
    session.run_async(["total"], FEED, lambda *result: results.put(result), "mine")
    outputs, data, error = results.get(timeout=60)
    assert (data, error) == ("mine", "")
    assert_equal(outputs, [TOTAL])


@pytest.mark.parametrize("level", ["ORT_DISABLE_ALL", "ORT_ENABLE_BASIC"])
@pytest.mark.parametrize("form", [str, lambda path: path])
def test_session_options(runtime, level, form, tmp_path):
    (tmp_path / "model.onnx").write_bytes(MODEL)
    options = runtime.SessionOptions()
    options.graph_optimization_level = getattr(runtime.GraphOptimizationLevel, level)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = runtime.InferenceSession(form(tmp_path / "model.onnx"), sess_options=options)
    kept = session.get_session_options()
    assert kept.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    assert_equal(session.run(["total"], FEED), [TOTAL])
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1


def test_pinning(runtime):
    options = runtime.SessionOptions()
    options.add_free_dimension_override_by_name("batch", 2)
    session = runtime.InferenceSession(MODEL, options)
    assert session.get_inputs()[1].shape == [2, 1]
    assert_equal(session.run(["total"], FEED), [TOTAL])
    with pytest.raises(Exception, match=r"should be f32\[2|Expected: 2"):
        session.run(None, {"x": X[:1], "y": Y[:1]})


def test_ort_values(runtime, session):
    x = X.copy()
    value = runtime.OrtValue.ortvalue_from_numpy(x)
    assert (value.shape(), value.data_type(), value.element_type()) == ([2, 3], "tensor(float)", 1)
    assert (value.data_ptr(), value.tensor_size_in_bytes()) == (x.ctypes.data, 24)
    assert (value.device_name(), value.has_value(), value.is_tensor()) == ("cpu", True, True)
    assert not (value.is_sparse_tensor() or value.is_tensor_sequence())
    value.update_inplace(2 * X)
    feed = {"x": value, "y": runtime.OrtValue.from_dlpack(Y.copy())}
    (total,) = session.run_with_ort_values(["total"], feed)
    assert_equal([total.numpy(), np.from_dlpack(total)], [TOTAL + X] * 2)
    bits = runtime.OrtValue.ortvalue_from_numpy_with_onnx_type(np.zeros(2, np.uint16), 16)
    assert bits.data_type() == "tensor(bfloat16)"


def test_binding_allocates_outputs(runtime, session):
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_ortvalue_input("y", runtime.OrtValue.ortvalue_from_numpy(Y))
    binding.bind_output("negated")
    binding.bind_output("total", "cpu")
    binding.synchronize_inputs()
    session.run_with_iobinding(binding)
    binding.synchronize_outputs()
    assert_equal(binding.copy_outputs_to_cpu(), [-Y, TOTAL])
    binding.clear_binding_outputs()
    binding.bind_output("total")
    session.run_with_iobinding(binding)
    assert_equal([value.numpy() for value in binding.get_outputs()], [TOTAL])
    binding.clear_binding_inputs()
    with pytest.raises(Exception, match=r"(?i)missing"):
        session.run_with_iobinding(binding)


def test_binding_works_in_place(runtime, session):
    x, total = X.copy(), np.empty_like(X)
    negated = runtime.OrtValue.ortvalue_from_shape_and_type([2, 1], np.float32)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_cpu_input("y", Y)
    binding.bind_output("total", "cpu", 0, 1, total.shape, total.ctypes.data)
    binding.bind_ortvalue_output("negated", negated)
    for step in (1, 2):
        x += 1
        session.run_with_iobinding(binding)
        assert_equal([total, negated.numpy()], [TOTAL + step, -Y])
