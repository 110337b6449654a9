"""Models on the GPU against the same on the CPU, at the sizes that pick each method."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from gpu import assert_as_on_cpu, model, network, on_gpu, random
from library_models import cnn, sizes_from_data, transformer

pytestmark = pytest.mark.filterwarnings("error")
ROOT = Path(__file__).parents[2]
BIN = Path(os.environ.get("RLX", ROOT / "build/bin/rlx")).parent


@pytest.mark.parametrize("make", [cnn, transformer])
def test_small_models(make):
    assert_as_on_cpu(*make())


def test_sizes_that_depend_on_data():
    with pytest.warns(UserWarning, match="run on the CPU: where$"):
        assert_as_on_cpu(*sizes_from_data())


def test_one_compile_serves_each_size():
    sizes = [(1, 3, 3), (3, 37, 41), (0, 8, 8), (1, 96, 64)]
    assert_as_on_cpu(network(), *({"x": random(n, 3, h, w)} for n, h, w in sizes))


def test_a_published_transformer(minilm_path):
    def feed(batch, length):
        ids = np.random.default_rng(0).integers(1000, 2000, (batch, length))
        mask = (np.arange(length) < length - np.arange(batch)[:, None]).astype(np.int64)
        return {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}

    session = assert_as_on_cpu(onnx.load(minilm_path), feed(1, 3), feed(2, 19))
    before = session._submissions()
    session.run(None, feed(2, 19))
    session.run(None, feed(2, 19))
    # The checks of its indices make no submission of their own.
    assert session._submissions()[0] == before[0] + 2


@pytest.mark.parametrize("precision", ["f32", "f16"])
@pytest.mark.parametrize("form", ["MatMul(x, w)", "Gemm<transB=1>(x, t)", "MatMul(x, given)"])
def test_products_in_teams_and_in_each_tile(form, precision):
    weights = {"w": random(75, 203)} if "w" in form else {"t": random(203, 75)}
    proto = model("float[n, 75] x, float[75, m] given", f"p = {form} y = Relu(p)", **weights)
    feeds = ({"x": random(n, 75), "given": random(75, n + 9)} for n in (1, 5, 21, 300))
    assert_as_on_cpu(
        proto, *feeds, precision=precision, tolerance=2e-3 if "16" in precision else 2e-6
    )


def test_f16_products_round_their_operands():
    proto = model("float[256, 64] x", "y = MatMul(x, w)", w=np.eye(64, dtype=np.float32))
    x = random(256, 64)
    np.testing.assert_array_equal(on_gpu(proto, "f16").run(None, {"x": x})[0], np.float16(x))
    np.testing.assert_array_equal(on_gpu(proto).run(None, {"x": x})[0], x)


def test_more_groups_than_one_row_holds():
    proto = model("uint8[n] x", "y = BitwiseNot(x)")
    x = np.arange(256 * 65_600, dtype=np.uint32).astype(np.uint8)
    np.testing.assert_array_equal(on_gpu(proto).run(None, {"x": x})[0], ~x)


def test_more_tensors_than_the_push_constants_hold():
    names = [f"x{i}" for i in range(24)]
    proto = model(", ".join(f"float[n] {x}" for x in names), f"y = Sum({', '.join(names)})")
    assert_as_on_cpu(proto, {name: random(5) + i for i, name in enumerate(names)})


def test_a_long_sum_stays_accurate():
    session = on_gpu(model("float[n] x", "y = ReduceMean<keepdims=0>(x)"))
    (mean,) = session.run(None, {"x": np.full(4_000_000, 0.1, np.float32)})
    assert mean == pytest.approx(0.1, rel=1e-5)


LOOP = """y, all = Loop(trips, go, x) <body = b (int64 i, bool on, float[k] v) => (bool next,
    float[k] w, float step) { w = Add(v, v) step = Cast<to=1>(i) top = ReduceMax<keepdims=0>(w)
    next = %s }>"""


@pytest.mark.parametrize("condition", ["Less(top, limit)", "Identity(on)"])
def test_a_loop(condition):
    proto = model("int64 trips, bool go, float[n] x, float limit", LOOP % condition, "y all")
    given = {"go": np.array(True), "x": np.float32([1, -2]), "limit": np.array(50, np.float32)}
    assert_as_on_cpu(proto, *(given | {"trips": np.array(n)} for n in (0, 3, 40)))


def test_a_recurrent_layer_does_not_wait_for_each_step():
    weights = {"w": random(1, 32, 5), "r": random(1, 32, 8) / 3}
    proto = model("float[n, 2, 5] x", "y = LSTM<hidden_size=8>(x, w, r)", **weights)
    session = assert_as_on_cpu(proto, *[{"x": random(50, 2, 5)}] * 3)
    before, _ = session._submissions()
    session.run(None, {"x": random(50, 2, 5)})
    assert session._submissions()[0] - before <= 3


def test_a_branch():
    body = """y = If(c) <then_branch = a () => (float[k] p) { p = Concat<axis=0>(x, x) },
                         else_branch = b () => (float[j] q) { q = Neg(x) }>"""
    feeds = ({"c": np.array(c), "x": random(4)} for c in (True, False))
    assert_as_on_cpu(model("bool c, float[n] x", body), *feeds)


def test_an_index_out_of_range_is_an_error():
    session = on_gpu(model("int64[n] i", "[look] y = Gather(t, i)", t=random(7, 3)))
    with pytest.raises(ValueError, match=r"(?s)look.*9"):
        session.run(None, {"i": np.array([1, 9])})
    np.testing.assert_array_equal(session.run(None, {"i": np.array([-1])})[0], random(7, 3)[6:])


def test_a_wild_index_that_all_threads_share():
    session = on_gpu(model("int64 i", "y = Gather(t, i)", t=random(7)))
    with pytest.raises(ValueError, match="2147483000"):
        session.run(None, {"i": np.array(2_147_483_000)})


def test_what_suits_no_gpu_runs_on_the_cpu_with_a_note():
    # The result on the CPU is one part of a cat, between the rows of the other.
    body = "n = Neg(x) [best] t, i = TopK(n, k) s = Slice(x, zero, k, one) y = Concat<axis=1>(s, t)"
    constants = {"k": np.array([3]), "zero": np.array([0]), "one": np.array([1])}
    with pytest.warns(UserWarning, match="run on the CPU: .*best"):
        assert_as_on_cpu(model("float[4, 5000] x", body, **constants), {"x": random(4, 5000)})


def run(*command, **variables):
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.mark.parametrize("lanes", [4, 8, 16])
def test_random_graphs(lanes):
    width = {"LP_NATIVE_VECTOR_WIDTH": str(32 * lanes)}
    listed = run(BIN / "rlx", "devices", **width)
    assert "llvmpipe" not in listed or f"subgroups of {lanes}," in listed
    run(BIN / "rlx-random", "--device=vulkan", f"--first={100 * lanes}", "--count=20", **width)


@pytest.mark.parametrize(("shard", "fault"), [(0, ""), (1, "discrete")])
def test_a_share_of_the_property_tests(faulty_loader, shard, fault):
    """A discrete device has more cores to fill, so it takes other methods."""
    shards = {"GTEST_TOTAL_SHARDS": "23", "GTEST_SHARD_INDEX": str(shard)}
    device = faulty_loader | {"RLX_TEST_DEVICE": "vulkan", "FAULT": fault}
    run(BIN / "codegen_tests", "--gtest_brief=1", **shards, **device)


def test_a_share_of_the_onnx_suite():
    script = ROOT / "test/conformance/on_gpu.py"
    assert "pass" in run(sys.executable, script, "--every", "16")
