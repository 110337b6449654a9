"""The provider, and values that stay on the device."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from gpu import VULKAN, model, network, on_gpu, random

import rlx
from rlx import OrtValue

DOUBLE = model("float[n] x", "y = Add(x, x)")
X = np.float32([1, 2, 3])


def submits(session):
    before = session._submissions()[0]
    np.testing.assert_array_equal(session.run(None, {"x": X})[0], 2 * X)
    return session._submissions()[0] > before


@pytest.mark.parametrize(
    ("providers", "is_on_gpu"),
    [
        (None, False),
        (rlx.get_available_providers(), False),
        ([*VULKAN, "CPUExecutionProvider"], True),
        ([(VULKAN[0], {"device_id": "0"})], True),
    ],
)
def test_the_first_provider_decides(providers, is_on_gpu):
    session = rlx.InferenceSession(DOUBLE.SerializeToString(), providers=providers)
    assert submits(session) == is_on_gpu
    assert session.get_providers() == [*VULKAN * is_on_gpu, "CPUExecutionProvider"]
    assert submits(pickle.loads(pickle.dumps(session))) == is_on_gpu


def test_a_device_that_is_not_there():
    source = DOUBLE.SerializeToString()
    options = rlx.SessionOptions()
    options.add_session_config_entry("rlx.fallback", "ort")
    with pytest.raises(rlx.UnsupportedError, match="there is no device vulkan:99"):
        rlx.InferenceSession(source, options, VULKAN, [{"device_id": 99}])
    with pytest.raises(rlx.InvalidError, match="device_id should be a number"):
        rlx.InferenceSession(source, None, VULKAN, [{"device_id": -1}])


def test_set_providers_moves_a_session():
    session = rlx.InferenceSession(DOUBLE.SerializeToString())
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", OrtValue.ortvalue_from_numpy(X, "vulkan"))
    binding.bind_output("y")
    with pytest.raises(
        rlx.InvalidError, match="'x' is bound to vulkan:0, but the session runs on cpu"
    ):
        session.run_with_iobinding(binding)
    session.set_providers(VULKAN)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(binding.copy_outputs_to_cpu(), [2 * X])


def test_a_run_is_one_submission_that_is_recorded_once():
    session = on_gpu(network())
    small, large = {"x": random(1, 3, 9, 9)}, {"x": random(2, 3, 20, 20)}
    # The first runs size the memory.
    for feed in large, large, small, large:
        session.run(None, feed)
    submitted, recorded = session._submissions()
    for feed in small, large, small:
        session.run(None, feed)
    assert session._submissions() == (submitted + 3, recorded)


@pytest.mark.parametrize("keeps_memory", [True, False])
def test_threads_share_a_session(keeps_memory):
    session = on_gpu(DOUBLE, enable_cpu_mem_arena=keeps_memory)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda n: session.run(None, {"x": random(n)})[0], range(1, 30))
    for n, y in enumerate(found, 1):
        np.testing.assert_array_equal(y, 2 * random(n))


def test_a_value_on_the_device():
    value = OrtValue.ortvalue_from_shape_and_type([3], np.float32, "vulkan", 0)
    assert (value.device_name(), value.shape(), value.numpy().tolist()) == ("vulkan", [3], [0] * 3)
    value.update_inplace(X)
    value.numpy()[:] = 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(value)).numpy(), X)
    on_cpu = rlx.InferenceSession(DOUBLE.SerializeToString())
    np.testing.assert_array_equal(on_cpu.run(None, {"x": value})[0], 2 * X)
    assert OrtValue.ortvalue_from_numpy(X[:0], "vulkan").numpy().shape == (0,)
    with pytest.raises(BufferError):
        np.from_dlpack(value)


def test_an_output_on_the_device_feeds_the_next_run():
    session, value = on_gpu(DOUBLE), OrtValue.ortvalue_from_numpy(X, "vulkan")
    binding = session.io_binding()
    for _ in range(3):
        binding.bind_input("x", "vulkan", 0, np.float32, [3], value.data_ptr())
        binding.bind_output("y", "vulkan")
        session.run_with_iobinding(binding)
        (value,) = binding.get_outputs()
        assert value.device_name() == "vulkan"
        # Nothing came back to the host's addresses.
        assert not value._array.any()
    np.testing.assert_array_equal(value.numpy(), 8 * X)
    with pytest.raises(rlx.InvalidError, match="not that of an OrtValue on vulkan:0"):
        binding.bind_input("x", "vulkan", 0, np.float32, [3], X.ctypes.data)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_cache_stays_on_the_device(dtype):
    proto = model(
        "float[1, 2, n, 8] q, float[1, 2, past, 8] keys",
        "all = Concat<axis=2>(keys, q) y = Attention(q, all, all)",
        "y all",
    )
    session, on_cpu = on_gpu(proto), rlx.InferenceSession(proto.SerializeToString())
    cache = OrtValue.ortvalue_from_shape_and_type([1, 2, 16, 8], dtype, "vulkan")
    past, binding = np.zeros((1, 2, 0, 8), np.float32), session.io_binding()
    for count in 5, 1, 2:
        q = random(1, 2, count, 8).astype(dtype).astype(np.float32)
        binding.bind_cpu_input("q", q)
        binding.bind_output("y")
        binding.bind_cache("keys", "all", cache, past.shape[2])
        session.run_with_iobinding(binding)
        wanted, past = on_cpu.run(None, {"q": q, "keys": past})
        np.testing.assert_allclose(binding.get_outputs()[0].numpy(), wanted, atol=1e-5)
    np.testing.assert_array_equal(cache.numpy()[:, :, :8], past)
    assert not cache._array.any()


def test_a_lost_bet_compiles_for_the_device_too():
    session = on_gpu(model("float[n, 2] x", "s = Squeeze(x) y = Mul(s, w)", w=np.float32([1, 2])))
    assert session.run(None, {"x": np.ones((1, 2), np.float32)})[0].tolist() == [1, 2]
    assert session.run(None, {"x": np.ones((2, 2), np.float32)})[0].tolist() == [[1, 2]] * 2


def test_a_profile(tmp_path):
    session = on_gpu(network(), enable_profiling=True, profile_file_prefix=str(tmp_path / "p"))
    session.run(None, {"x": random(1, 3, 9, 9)})
    assert "depthwise_conv" in str(json.loads(Path(session.end_profiling()).read_text()))


def test_a_terminated_run():
    options = rlx.RunOptions()
    options.terminate = True
    session = on_gpu(DOUBLE)
    with pytest.raises(rlx.Error, match="terminate"):
        session.run(None, {"x": X}, options)
    assert submits(session)
