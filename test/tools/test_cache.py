"""The disk cache, through the command and through Python."""

import os
import resource
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from conftest import RLX
from onnx import numpy_helper

import rlx as package

X = np.ones((2, 256), np.float32)


def scaling(factor, columns=256):
    """Its outputs are 256 times `factor`. Its weights take `columns` kibibytes."""
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 20]>
        model (float[n, 256] x) => (float[n, m] y) { y = MatMul(x, w) }"""
    )
    weights = np.full((256, columns), factor, np.float32)
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    return model


def check(rlx, model, factor):
    (y,) = rlx.run(model, x=X)
    assert (y == 256 * factor).all()


def entries(folder):
    """Each with its inode, which changes if the entry is written again."""
    return {path: path.stat().st_ino for path in folder.glob("*.rlxcache")}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RLX_CACHE_DIR", str(tmp_path / "deep/cache"))
    monkeypatch.delenv("RLX_CACHE_MB")
    return tmp_path / "deep/cache"


def test_a_second_compile_uses_the_entry(rlx, cache):
    check(rlx, scaling(1), 1)
    ((path, inode),) = entries(cache).items()
    os.utime(path, (0, 0))
    check(rlx, scaling(1), 1)
    assert entries(cache) == {path: inode}
    assert path.stat().st_mtime > 0
    assert cache.stat().st_mode & 0o077 == 0


def test_a_profile_is_the_same_from_the_cache(rlx, cache):
    cold, warm = (rlx.call("profile", scaling(1), "--runs=1").stdout.split("\n")[1] for _ in "12")
    assert "matmul" in cold
    assert cold.split()[5:] == warm.split()[5:]
    assert len(entries(cache)) == 1


def test_the_key_covers_graph_weights_options_cpu_and_build(rlx, cache):
    renamed = scaling(1)
    renamed.graph.node[0].name = "other"
    for model in (scaling(2), renamed, scaling(1)):
        rlx.call("run", model)
    flags = ["-O1", "--no-fold", "--no-dce", "--no-winograd", "--cpu=x86-64", "--dim=n=2"]
    for flag in [*flags, "--threads=1"]:
        rlx.call("run", "model.onnx", flag)
    assert len(entries(cache)) == 3 + len(flags)

    notes = subprocess.check_output(["readelf", "-n", RLX], text=True)
    build = bytes.fromhex(notes.split("Build ID:")[1].split()[0])
    other = Path(shutil.copy(RLX, rlx.folder))
    for added in (0, 1):
        subprocess.run([other, "run", "model.onnx"], cwd=rlx.folder, check=True)
        assert len(entries(cache)) == 3 + len(flags) + added
        other.write_bytes(other.read_bytes().replace(build, build[::-1]))


def test_a_changed_external_weights_file_is_noticed(rlx, cache):
    path, data = rlx.folder / "split.onnx", rlx.folder / "data"
    onnx.save(scaling(1), path, save_as_external_data=True, location=data.name)
    check(rlx, path, 1)
    before = data.stat()
    data.write_bytes(data.read_bytes()[:-4] + np.float32(2).tobytes())
    os.utime(data, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rlx.run(path, x=X)[0][0, -2:].tolist() == [256, 257]
    assert len(entries(cache)) == 2


def test_a_damaged_entry_is_rebuilt(rlx, cache):
    check(rlx, scaling(2), 2)
    (other,) = entries(cache)
    # Large enough for several threads to read it.
    check(rlx, scaling(1, 5000), 1)
    (path,) = entries(cache).keys() - {other}
    good = path.read_bytes()
    flipped = [
        good[:i] + bytes([good[i] ^ 0x40]) + good[i + 1 :]
        for i in (0, 16, 23, 31, 600, len(good) // 2, len(good) - 1)
    ]
    for damaged in [b"", good[:20], good[:-1], good + b"\0", other.read_bytes(), *flipped]:
        path.write_bytes(damaged)
        check(rlx, "model.onnx", 1)
        assert path.read_bytes() == good


def test_a_kill_in_mid_write_costs_nothing(rlx, cache):
    onnx.save(scaling(1, 40_000), rlx.folder / "large.onnx")
    for _ in range(20):
        shutil.rmtree(cache, ignore_errors=True)
        with subprocess.Popen([RLX, "run", rlx.folder / "large.onnx"]) as process:
            while process.poll() is None and not any(cache.glob(".rlx-*")):
                time.sleep(0.0005)
            process.send_signal(signal.SIGKILL)
        if remains := list(cache.glob(".rlx-*")):
            break
    assert remains
    assert not entries(cache)
    os.utime(remains[0], (0, 0))
    check(rlx, "large.onnx", 1)
    assert list(cache.iterdir()) == list(entries(cache)) != []


def test_processes_share_a_folder_that_is_too_small(rlx, cache, monkeypatch):
    monkeypatch.setenv("RLX_CACHE_MB", "1")

    def work(number):
        (rlx.folder / str(number)).mkdir()
        check(type(rlx)(rlx.folder / str(number)), scaling(number % 5), number % 5)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(15)))
    assert 0 < sum(path.stat().st_size for path in cache.iterdir()) <= 1e6


def test_the_entry_that_was_used_longest_ago_goes_first(rlx, cache, monkeypatch):
    monkeypatch.setenv("RLX_CACHE_MB", "1")
    order = []
    for factor in (1, 2, 3, 1, 4):
        check(rlx, scaling(factor), factor)
        order += entries(cache).keys() - order
    assert entries(cache).keys() == {order[0], order[2], order[3]}
    check(rlx, scaling(5, 2000), 5)
    assert entries(cache).keys() == {order[0], order[2], order[3]}


@pytest.mark.parametrize("place", ["model.onnx/cache", "/proc/self"])
def test_an_unwritable_folder_only_costs_time(rlx, cache, monkeypatch, place):
    monkeypatch.setenv("RLX_CACHE_DIR", place)
    check(rlx, scaling(1), 1)
    assert "entries   0" in rlx.call("cache", "--clear").stdout


def test_a_limit_on_file_size_only_costs_time(rlx, cache):
    onnx.save(scaling(1), rlx.folder / "model.onnx")
    subprocess.run(
        [RLX, "run", rlx.folder / "model.onnx"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
        capture_output=True,
        check=True,
    )
    assert not any(cache.glob("*"))


def test_switches_and_the_cache_command(rlx, cache, monkeypatch):
    rlx.call("run", scaling(1), "--no-cache")
    rlx.call("bench", "model.onnx", "--seconds=0")
    with monkeypatch.context() as patch:
        patch.setenv("RLX_CACHE_MB", "0")
        rlx.call("run", "model.onnx")
        patch.setenv("RLX_CACHE_MB", "4G")
        assert "whole number of megabytes" in rlx.call("run", "model.onnx", status=1).stderr
    assert not cache.exists()
    rlx.call("bench", "model.onnx", "--seconds=0", "--cache")
    (cache / "notes.txt").write_text("the user's")
    shown = subprocess.check_output([RLX, "cache"], text=True).split()
    assert shown == ["folder", str(cache), "entries", "1", "size_mb", "0.3", "limit_mb", "4000"]
    assert "entries   0" in rlx.call("cache", "--clear").stdout
    assert list(cache.iterdir()) == [cache / "notes.txt"]


def test_the_default_folder_follows_xdg(tmp_path):
    for setting, folder in [(tmp_path / "xdg", "xdg/rlx"), ("relative", ".cache/rlx")]:
        environment = {"HOME": tmp_path, "XDG_CACHE_HOME": setting}
        shown = subprocess.check_output([RLX, "cache"], env=environment, text=True)
        assert shown.split()[1] == str(tmp_path / folder)


def test_python_caches_each_variant_with_its_guards(cache):
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 20]>
        model (float[1, 1, a] x, float[b] y) => (float[1, 1, c] z) {
          half = MaxPool<kernel_shape = [3], strides = [2]>(x)
          [join] z = Add(half, y)
        }"""
    ).SerializeToString()

    def use(setting):
        options = package.SessionOptions()
        options.add_session_config_entry("rlx.cache", setting)
        session = package.InferenceSession(model, options)
        x = np.ones((1, 1, 7), np.float32)
        for size in (3, 1):
            assert session.run(None, {"x": x, "y": X[0, :size]})[0].tolist() == [[[2, 2, 2]]]
        with pytest.raises(package.Error, match="join") as failure:
            session.run(None, {"x": x, "y": X[0, :2]})
        return str(failure.value), entries(cache)

    message, written = use("0")
    assert not written
    assert use("1") == use("1") == (message, entries(cache))
    assert len(entries(cache)) == 2


def test_a_changed_model_misses_whatever_its_size_and_time(rlx, cache):
    path = rlx.folder / "same.onnx"
    for factor in (1, 2):
        onnx.save(scaling(factor), path)
        os.utime(path, (0, 0))
        check(rlx, path, factor)


def test_a_cached_model_has_variants_after_its_files_are_gone(cache, tmp_path):
    model = scaling(1)
    model.graph.node[0].output[0] = "product"
    model.graph.node.append(onnx.helper.make_node("Add", ["product", "z"], ["y"]))
    model.graph.input.append(onnx.helper.make_tensor_value_info("z", 1, ["k", 1]))
    model.metadata_props.add(key="author", value="someone")
    onnx.save(model, path := tmp_path / "model.onnx")
    sessions = [package.InferenceSession(path) for _ in ("cold", "warm")]
    path.write_bytes(b"")
    shutil.rmtree(cache)
    for session in sessions:
        assert session.get_modelmeta().custom_metadata_map == {"author": "someone"}
        assert [port.shape for port in session.get_inputs()] == [["n", 256], ["k", 1]]
        for rows in (2, 1):
            assert (session.run(None, {"x": X, "z": X[:rows, :1]})[0] == 257).all()


def test_a_formula_that_is_one_takes_one_variant_for_all_its_values(cache):
    model = onnx.parser.parse_model(
        """<ir_version: 9, opset_import: ["": 20]>
        model (float[1, 1, t] x, float[n] y) => (float[1, 1, m] z) {
          frames = MaxPool<kernel_shape = [8], strides = [8]>(x)
          z = Add(frames, y)
        }"""
    )
    session = package.InferenceSession(model.SerializeToString())
    y = np.float32([0, 100, 200])
    for length in (24, *range(8, 16), 31):
        x = np.arange(length, dtype=np.float32)
        (z,) = session.run(None, {"x": x[None, None], "y": y})
        assert z.ravel().tolist() == (x[7::8] + y).tolist()
    assert len(entries(cache)) == 2
    with pytest.raises(package.InvalidError, match="do not broadcast"):
        session.run(None, {"x": np.ones((1, 1, 16), np.float32), "y": y})
