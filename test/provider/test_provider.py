"""RlxExecutionProvider, in ONNX Runtime's Python package."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from installing import DIGITS, exports
from plugged import CUBED, INVERTED, WHOLE, X, custom_op, model

import rlx

NAME = "RlxExecutionProvider"


def options_with(**settings):
    if all(device.ep_name != NAME for device in ort.get_ep_devices()):
        ort.register_execution_provider_library(NAME, rlx.provider_library())
    options = ort.SessionOptions()
    options.log_severity_level = 3
    options.add_provider_for_devices(
        [d for d in ort.get_ep_devices() if d.ep_name == NAME], settings
    )
    return options


def whole(source, **settings):
    options = options_with(**settings)
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return ort.InferenceSession(source, options, enable_fallback=0)


@pytest.fixture
def split(tmp_path):
    """Checks the results, and gives the ops that ran, with "rlx" for each part."""

    def run(source, feed, library=None):
        options, plain = options_with(), ort.SessionOptions()
        for each in (options, plain) if library else ():
            each.register_custom_ops_library(library)
        options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
        session = ort.InferenceSession(source, options, enable_fallback=0)
        expected = ort.InferenceSession(source, plain).run(None, feed)
        for ours, theirs in zip(session.run(None, feed), expected, strict=True):
            if np.asarray(theirs).dtype == object:
                np.testing.assert_array_equal(ours, theirs)
            else:
                np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)
        events = json.loads(Path(session.end_profiling()).read_text())
        nodes = [event["args"] for event in events if event["name"].endswith("_kernel_time")]
        return ["rlx" if node["provider"] == NAME else node["op_name"] for node in nodes]

    return run


def test_it_exports_only_its_entry_points():
    assert sorted(exports(rlx.provider_library())) == ["CreateEpFactories", "ReleaseEpFactory"]


def test_it_can_be_chosen_by_name():
    options_with()
    session = ort.InferenceSession(WHOLE, providers=[(NAME, {"threads": 1})])
    assert session.get_providers()[0] == NAME
    np.testing.assert_array_equal(session.run(None, {"x": X})[0], np.maximum(X, 0) + X)


def test_a_real_model_at_several_sizes_and_on_several_threads():
    path, images = DIGITS / "digits.onnx", np.load(DIGITS / "images.npy")
    ours, theirs = whole(path, threads="2"), ort.InferenceSession(path)

    def compare(count):
        feed = {"image": images[:count]}
        np.testing.assert_allclose(ours.run(None, feed), theirs.run(None, feed), atol=1e-4)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(compare, [1, 7, 20] * 4))


BRANCHES = """y = If(c) <
  then_branch = a () => (float[n, 3] p) <float[3] k = {1, 2, 3}> { p = Mul(x, k) },
  else_branch = b () => (float[n, 3] q) { q = Add(x, w) }>"""
LOOP = """y, all = Loop(trips, , x) <body = b (int64 i, bool c, float[n, 3] s)
  => (bool d, float[n, 3] t, float[n, 3] u) { d = Identity(c) t = Add(s, x) u = Neg(t) }>"""
WHOLE_CASES = {
    "if": (
        model(BRANCHES, "float[n, 3] x, bool c", more="<float[3] w = {4, 5, 6}>"),
        {"x": X, "c": np.array(False)},
    ),
    "loop": (
        model(LOOP, "float[n, 3] x, int64 trips", "float[n, 3] y, float[?, n, 3] all"),
        {"x": X, "trips": np.array(3)},
    ),
    "sizes from data": (model("r = Relu(x) y = NonZero(r)", outputs="int64[2, ?] y"), {"x": X}),
    "a lost bet": (model("y = Squeeze(x)", outputs="float[] y"), {"x": X[:1]}),
    "empty": (WHOLE, {"x": X[:0]}),
    "a default": (model("y = Add(x, b)", "float[n, 3] x, float[3] b = {1, 2, 3}"), {"x": X}),
    "a default that is fed": (
        model("y = Add(x, b)", "float[n, 3] x, float[3] b = {1, 2, 3}"),
        {"x": X, "b": X[1]},
    ),
    "a sequence inside": (
        model(
            "s = SequenceConstruct(x, x) y = ConcatFromSequence<axis=0>(s)", outputs="float[?, 3] y"
        ),
        {"x": X},
    ),
    "a function": (
        model(
            "y = tests.F(x)",
            functions='<domain: "tests", opset_import: ["": 21]> F (a) => (b) { b = Add(a, a) }',
        ),
        {"x": X},
    ),
}


@pytest.mark.parametrize("name", WHOLE_CASES)
def test_whole_graphs(split, name):
    assert split(*WHOLE_CASES[name]) == ["rlx"]


def test_a_custom_op_in_the_middle(split, tmp_path):
    assert split(CUBED, {"x": X}, custom_op(tmp_path)) == ["rlx", "Cube", "rlx"]


def test_parallel_branches_share_parts(split):
    body = "a = Exp(x) b = Abs(x) i = Inverse(a) j = Inverse(b) y = Add(i, j)"
    square = model(
        body.replace("Inverse", "com.microsoft.Inverse"), "float[2, 2] x", "float[2, 2] y"
    )
    assert split(square, {"x": X[:, :2]}) == ["rlx", "Inverse", "Inverse", "rlx"]


def test_a_weight_is_dequantized_in_the_part_that_reads_it(split):
    body = "w = DequantizeLinear(q, s) i = com.microsoft.Inverse(x) y = Mul(i, w)"
    weights = "<int8[2, 2] q = {1, 2, 3, 4}, float s = {0.5}>"
    source = model(body, "float[2, 2] x", "float[2, 2] y", weights)
    assert split(source, {"x": X[:, :2]}) == ["Inverse", "rlx"]


def test_what_cannot_cross_stays_with_its_nodes(split):
    body = "r = Relu(x) q = QuantizeLinear<output_dtype=22>(r, s) t = com.microsoft.Inverse(r) "
    body += "c = Cast<to=9>(t) k = ReduceMax<keepdims=0>(t) y = DequantizeLinear(q, k)"
    source = model(body, "float[2, 2] x", "float[2, 2] y, bool[2, 2] c", "<float s = {1}>")
    ops = split(source, {"x": X[:, :2]})
    assert sorted(ops) == ["DequantizeLinear", "Inverse", "QuantizeLinear", "rlx", "rlx"]


def test_an_unsupported_op_in_a_body_leaves_its_node(split):
    body = """r = Exp(x) t = If(c) <
      then_branch = a () => (float[2, 2] p) { [odd] p = com.microsoft.Inverse(r) },
      else_branch = b () => (float[2, 2] q) { q = Neg(r) }> y = Neg(t)"""
    source = model(body, "float[2, 2] x, bool c", "float[2, 2] y")
    assert split(source, {"x": X[:, :2], "c": np.array(True)}) == ["rlx", "Inverse", "If", "rlx"]


def test_notes_name_the_node(capfd):
    ort.InferenceSession(INVERTED, options_with())
    assert capfd.readouterr().err == ""
    ort.InferenceSession(INVERTED, options_with(notes="1"))
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("rlx: the graph 'm' runs partly in ONNX Runtime: node 'odd' (com.micro")


def test_external_data_and_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RLX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("RLX_CACHE_MB", "100")
    weights = np.arange(3000, dtype=np.float32).reshape(3, 1000)
    for scale, entries in [(1, 1), (1, 1), (2, 2)]:
        proto = onnx.load_from_string(model("y = MatMul(x, w)", outputs="float[n, 1000] y"))
        proto.graph.initializer.append(onnx.numpy_helper.from_array(weights * scale, "w"))
        onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True)
        (y,) = whole(tmp_path / "m.onnx").run(None, {"x": X})
        np.testing.assert_array_equal(y, X @ weights * scale)
        assert len(list((tmp_path / "cache").iterdir())) == entries


def test_an_output_may_be_bound_to_an_input():
    session, x = whole(model("y = Transpose(x)", "float[2, 2] x", "float[2, 2] y")), X[:, :2].copy()
    binding, value = session.io_binding(), ort.OrtValue.ortvalue_from_numpy(x)
    binding.bind_ortvalue_input("x", value)
    binding.bind_ortvalue_output("y", value)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(x, X[:, :2].T)


def test_a_bad_input_is_an_error():
    session = whole(model("[pick] y = Gather(x, i)", "float[n, 3] x, int64[1] i", "float[1, 3] y"))
    with pytest.raises(Exception, match=r"INVALID_ARGUMENT.*pick.*7"):
        session.run(None, {"x": X, "i": np.array([7])})


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"threads": "many"}, "'threads' should be a whole number, found 'many'"),
        ({"threads": "5000"}, "above the limit"),
        ({"precision": "f8"}, "bf16 or f32"),
        ({"thread": "1"}, "no option 'thread'"),
    ],
)
def test_bad_options(settings, words):
    with pytest.raises(Exception, match=words):
        whole(WHOLE, **settings)
