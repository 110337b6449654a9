"""What InferenceSession promises beyond ONNX Runtime's interface."""

import gc
import queue
import re
import subprocess
import sys
import threading
import tracemalloc
from collections import UserDict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper
from sample import FEED, MODEL, TOTAL, X, Y, assert_equal
from small_models import model

import rlx


@pytest.fixture(scope="module")
def session():
    return rlx.InferenceSession(MODEL)


def compiled(*arguments):
    return rlx.InferenceSession(model(*arguments).SerializeToString())


def dlpack_only(array):
    methods = {
        name: staticmethod(getattr(array, name)) for name in ("__dlpack__", "__dlpack_device__")
    }
    return type("Foreign", (), methods)()


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "read-only": read_only,
    "unaligned": unaligned,
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "column-major": np.asfortranarray,
    "strided": lambda x: x.repeat(2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "dlpack": dlpack_only,
    "strided dlpack": lambda x: dlpack_only(np.asfortranarray(x)),
    "value": lambda x: rlx.OrtValue.ortvalue_from_numpy(unaligned(x.astype(">f4"))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_result(session, layout):
    assert_equal(session.run(["total"], UserDict(x=LAYOUTS[layout](X), y=Y)), [TOTAL])


@pytest.mark.parametrize(
    ("form", "copied"),
    [(np.asarray, False), (read_only, False), (dlpack_only, False), (unaligned, True)],
)
def test_only_awkward_arrays_are_copied(session, form, copied):
    x = np.ones((2, 1 << 17), np.float32)
    feed = {"x": form(x), "y": Y}
    tracemalloc.start()
    session.run(None, feed)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (peak >= x.nbytes) == copied


@pytest.mark.parametrize("name", ["double", "float16", "bfloat16", "int64", "uint8", "bool"])
def test_element_types(name):
    session = compiled(f"{name}[n] x", "y = Concat<axis=0>(x, x)")
    dtype = helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(name.upper()))
    x = np.array([1, 0, 3]).astype(dtype)
    assert session.get_inputs()[0].type == f"tensor({name})"
    assert_equal(session.run(None, {"x": x}), [np.tile(x, 2)])


def test_a_large_output_keeps_its_memory_until_it_is_dropped():
    session, x = compiled("float[n] x", "y = Neg(x)"), np.ones(1 << 20, np.float32)
    held = [session.run(None, {"x": x * i})[0][-2:] for i in range(4)]
    assert [view[0] for view in held] == [0, -1, -2, -3]
    address = held.pop().ctypes.data
    # The system would give this the pages, if the session had let go of them.
    other = compiled("float[n] x", "y = Neg(x)").run(None, {"x": x})[0]
    assert other[-2:].ctypes.data != address
    assert session.run(None, {"x": x})[0][-2:].ctypes.data == address


def test_the_narrow_types_are_imported_on_demand():
    code = """import sys, rlx
assert "ml_dtypes" not in sys.modules
print(rlx.OrtValue.ortvalue_from_shape_and_type([1], 16).numpy().dtype)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "bfloat16\n"


def test_type_names_agree_with_onnx():
    for number, name, dtype in rlx._native.element_types:
        assert name == TensorProto.DataType.Name(number).lower()
        assert dtype == helper.tensor_dtype_to_np_dtype(number).name


def test_scalars_and_empty_arrays(session):
    negate = compiled("float x", "y = Neg(x)")
    for x in (2, 2.0, np.float32(2), np.array(2, np.float32)):
        assert_equal(negate.run(None, {"x": x}), [np.array(-2, np.float32)])
    assert_equal(session.run(None, {"x": X[:0], "y": Y[:0]}), [X[:0], Y[:0]])


def test_outputs_are_the_callers_own():
    session, x = compiled("float[2, 3] x", "y = Identity(x)"), X.copy()
    references = sys.getrefcount(x)
    (first,), (second,) = session.run(None, {"x": x}), session.run(None, {"x": x})
    assert sys.getrefcount(x) == references
    del session
    gc.collect()
    first += 1
    assert_equal([x, first, second], [X, X + 1, X])


@pytest.mark.parametrize(
    ("names", "change", "message"),
    [
        (["sum"], {}, "no output 'sum'; it has ['total', 'negated']"),
        (None, {"z": X}, "no input 'z'; it has ['x', 'y', 'bias']"),
        (None, {"x": None}, 'input "x" is missing'),
        (None, {"x": X.astype(float)}, 'input "x" should hold float32, but holds float64'),
        (None, {"x": X.astype(object)}, "but holds object"),
        (None, {"x": [[1], [2, 3]]}, 'input "x" cannot be read as f32'),
        (None, {"y": X}, 'input "y" should be f32[batch, 1], but is f32[2, 3]'),
    ],
)
def test_bad_calls(session, names, change, message):
    with pytest.raises(rlx.InvalidError, match=re.escape(message)):
        session.run(names, FEED | change)


def test_sizes_of_one_name_may_differ(session):
    assert_equal(session.run(["total"], {"x": X[:1], "y": Y}), [X[:1] + Y + 10])


def test_bad_arguments(session):
    with pytest.raises(TypeError, match="list of names"):
        session.run("total", FEED)
    with pytest.raises(TypeError):
        session.run(None, 3)
    with pytest.raises(TypeError, match="sess_options"):
        rlx.InferenceSession(MODEL, ["CPUExecutionProvider"])
    with pytest.raises(rlx.InvalidError, match="negative"):
        rlx.InferenceSession(MODEL, rlx.SessionOptions(intra_op_num_threads=-1))
    with pytest.raises(rlx.InvalidError, match="provider"):
        session.set_providers([3])
    with pytest.raises(rlx.InvalidError, match="same length"):
        session.set_providers(["CPUExecutionProvider"], [{}, {}])
    with pytest.raises(rlx.InvalidError, match="no entry 'key'"):
        rlx.RunOptions().get_run_config_entry("key")
    results = queue.Queue()
    session.run_async(None, {}, lambda *result: results.put(result), None)
    assert results.get(timeout=60) == ([], None, 'input "x" is missing')


def test_bad_models(tmp_path):
    with pytest.raises(rlx.InvalidError, match=r"absent\.onnx"):
        rlx.InferenceSession(tmp_path / "absent.onnx")
    with pytest.raises(rlx.InvalidError, match="<bytes>"):
        rlx.InferenceSession(MODEL[:40])
    with pytest.raises(rlx.UnsupportedError, match="Mystery"):
        compiled("float[1] x", "y = my.Mystery(x)")


def test_bad_bindings(session):
    binding = session.io_binding()
    for name, array in FEED.items():
        binding.bind_cpu_input(name, array)
    with pytest.raises(rlx.InvalidError, match="no output is bound"):
        session.run_with_iobinding(binding)
    with pytest.raises(rlx.InvalidError, match="no outputs before"):
        unrun = session.io_binding()
        unrun.bind_output("total")
        unrun.copy_outputs_to_cpu()
    with pytest.raises(rlx.UnsupportedError, match="cuda"):
        binding.bind_output("total", "cuda")
    with pytest.raises(rlx.InvalidError, match="null"):
        binding.bind_input("x", "cpu", 0, np.float32, [1], 0)
    with pytest.raises(rlx.InvalidError, match="concrete shape"):
        binding.bind_output("total", buffer_ptr=X.ctypes.data)
    targets = {"writable": read_only(X), "needs a tensor": Y.copy()}
    for message, target in (targets | {"should hold": X.astype(int)}).items():
        binding.bind_ortvalue_output("total", rlx.OrtValue.ortvalue_from_numpy(target))
        with pytest.raises(rlx.InvalidError, match=message):
            session.run_with_iobinding(binding)


@pytest.mark.parametrize("shift", [0, 1])
def test_a_bound_output_that_overlaps_an_input(session, shift):
    memory = np.resize(X, 7)
    binding = session.io_binding()
    binding.bind_cpu_input("x", memory[:6].reshape(2, 3))
    binding.bind_cpu_input("y", Y)
    total = memory[shift : shift + 6].reshape(2, 3)
    binding.bind_ortvalue_output("total", rlx.OrtValue.ortvalue_from_numpy(total))
    session.run_with_iobinding(binding)
    assert_equal([total], [TOTAL])


def test_bad_values():
    with pytest.raises(rlx.UnsupportedError, match="complex64"):
        rlx.OrtValue.ortvalue_from_numpy(X.astype(np.complex64))
    with pytest.raises(rlx.InvalidError, match="differ in size"):
        rlx.OrtValue.ortvalue_from_numpy_with_onnx_type(X, TensorProto.BFLOAT16)
    with pytest.raises(rlx.InvalidError, match="expected 6 elements"):
        rlx.OrtValue.ortvalue_from_numpy(X.copy()).update_inplace(Y)


def test_what_cannot_be_honoured_warns():
    options = rlx.SessionOptions(optimized_model_filepath="m.onnx")
    options.add_free_dimension_override_by_name("length", 4)
    providers = [("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
    with pytest.warns(UserWarning) as caught:
        session = rlx.InferenceSession(MODEL, options, providers)
    for warning, subject in zip(
        caught, ["CUDA", "optimized_model_filepath", "'length'"], strict=True
    ):
        assert subject in str(warning.message)
        assert warning.filename == __file__
    assert_equal(session.run(["total"], FEED), [TOTAL])


def test_threads_share_a_session(session):
    def work(rows):
        x = np.full((rows, 5), rows, np.float32)
        for _ in range(50):
            assert_equal(session.run(["total"], {"x": x, "y": x[:, :1]}), [2 * x + 10])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 17)))


@pytest.mark.parametrize("action", ["compile", "run"])
def test_the_gil_is_released(session, action):
    graph, ran, gate = rlx.Graph.load(MODEL), [], threading.Lock()
    gate.acquire()
    other = threading.Thread(target=lambda: ran.append(gate.acquire()))
    interval = sys.getswitchinterval()
    # The other thread now runs only if a call lets go of the GIL.
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        for _ in range(100 if action == "compile" else 1_000_000):
            if action == "compile":
                rlx._native.Session(graph, {}, 2, 1, True, False, False, False)
            else:
                session.run(None, FEED)
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_without_winograd_a_nan_reaches_only_its_own_windows():
    text = b"""
    func.func @main(%x: tensor<1x16x18x18xf32>) -> tensor<1x16x16x16xf32> {
      %w = rlx.constant dense<1.0> : tensor<16x16x3x3xf32>
      %y = rlx.conv %x, %w groups 1 window<kernel [3, 3]>
          : (tensor<1x16x18x18xf32>, tensor<16x16x3x3xf32>) -> tensor<1x16x16x16xf32>
      return %y : tensor<1x16x16x16xf32>
    }"""
    x = np.ones((1, 16, 18, 18), np.float32)
    x[0, 0, 6, 6] = np.nan

    def spoiled_pixels(setting):
        options = rlx.SessionOptions()
        options.add_session_config_entry("rlx.winograd", setting)
        (y,) = rlx.InferenceSession(text, options).run(None, {"input_0": x})
        return np.isnan(y[0, 0]).sum()

    assert spoiled_pixels("0") == 9
    assert spoiled_pixels("1") > 9
    with pytest.raises(rlx.Error, match=r"rlx\.winograd"):
        spoiled_pixels("no")


def test_bf16_warns_on_a_cpu_that_lacks_it(recwarn):
    text = b"func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> { return %x : tensor<2xf32> }"
    options = rlx.SessionOptions()
    options.add_session_config_entry("rlx.precision", "bf16")
    rlx.InferenceSession(text, options)
    lacks = "avx512_bf16" not in Path("/proc/cpuinfo").read_text()
    assert ["runs in f32" in str(each.message) for each in recwarn] == [True] * lacks
    options.add_session_config_entry("rlx.precision", "f8")
    with pytest.raises(rlx.Error, match=r"rlx\.precision"):
        rlx.InferenceSession(text, options)
