"""--device in the rlx command, and libraries for a GPU."""

import json
import re
import subprocess

import numpy as np
import pytest
from gpu import model, network, random
from library_models import assert_close, cnn, sizes_from_data, transformer
from test_linking import drive, evaluate, link, outputs_like

ON_GPU = ["--device", "vulkan"]
SORTS = model("float[5000] x", "n = Neg(x) [best] y, i = TopK(n, k)", k=np.array([3]))


def test_devices(rlx):
    assert re.match(
        r"cpu .*\nvulkan:0 .*\n.*GB.*\n +subgroups of \d+", rlx.call("devices", "--").stdout
    )


@pytest.mark.parametrize("name", ["cuda", "vulkan:", "vulkan:-1", "vulkan0"])
def test_an_unknown_device(rlx, name):
    message = rlx.call("run", SORTS, "--device", name, status=1).stderr
    assert f'unknown device "{name}"; the devices are cpu, vulkan and vulkan:N' in message


def test_bench_and_diff(rlx):
    result = rlx.call("bench", SORTS, "--device", "Vulkan:0", "--seconds", "0", "--json")
    assert json.loads(result.stdout)["runs"] == 1
    assert "note: these nodes suit no GPU, and run on the CPU: best" in result.stderr
    assert "agrees" in rlx.call("diff", cnn()[0], "--dim", "height=20", *ON_GPU).stdout


def test_the_profile_tells_where_each_kernel_ran(rlx):
    rows = rlx.call("profile", SORTS, *ON_GPU, "--runs", "1").stdout.partition("node: ops\n")[2]
    times = {ops: float(ms) for ms, ops in re.findall(r" *([\d.]+) .*: (.*)", rows)}
    assert times["neg"] > 0
    assert times["arg_sort (on the CPU)"] > 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [([*ON_GPU, "--precision", "bf16"], "GPU .* bf16"), (["--precision", "f16"], "CPU .* f16")],
)
def test_a_precision_of_the_other_device(rlx, flags, words):
    assert re.search(
        f"{words} products, so the model runs in f32", rlx.call("run", SORTS, *flags).stderr
    )


def test_the_cache_keeps_the_devices_apart(rlx, monkeypatch):
    monkeypatch.setenv("RLX_CACHE_MB", "50")
    monkeypatch.setenv("RLX_CACHE_DIR", str(rlx.folder / "cache"))
    x = random(5000)
    for rlx.flags in ON_GPU, [], ON_GPU, []:
        np.testing.assert_array_equal(rlx.run(SORTS, x=x)[0], -np.sort(x)[:3])
    assert len(list((rlx.folder / "cache").iterdir())) == 2
    assert "run on the CPU" in rlx.call("run", SORTS, *ON_GPU).stderr


@pytest.mark.parametrize("fault", ["", "discrete wide", "discrete wider"])
@pytest.mark.parametrize("precision", ["f32", "f16"])
@pytest.mark.parametrize("proto", [network(), transformer()[0]], ids=["cnn", "transformer"])
def test_each_shader_is_valid(rlx, faulty_loader, monkeypatch, proto, precision, fault):
    for name, value in (faulty_loader | {"FAULT": fault}).items():
        monkeypatch.setenv(name, value)
    rlx.call("compile", proto, *ON_GPU, "--precision", precision, "--emit", "spirv", "-o", "out")
    files = list((rlx.folder / "out").glob("kernel*.spv"))
    assert len(files) > 4
    for file in files:
        subprocess.run(["spirv-val", "--target-env", "vulkan1.3", file], check=True)
    has_matrices = any(b"SPV_KHR_cooperative_matrix" in file.read_bytes() for file in files)
    assert has_matrices == (precision == "f16")


def test_spirv_needs_a_device_and_a_folder(rlx):
    for flags in ON_GPU, ["-o", "out"]:
        message = rlx.call("compile", SORTS, "--emit", "spirv", *flags, status=1).stderr
        assert "needs --device vulkan and -o FOLDER" in message


@pytest.mark.parametrize("make", [cnn, transformer, sizes_from_data])
def test_a_c_program_links_only_libc(rlx, make):
    proto, feed = make()
    rlx.call("compile", proto, *ON_GPU, "-o", "net.o")
    link(rlx.folder, "net.o")
    wanted = evaluate(rlx, proto, feed)
    assert_close(outputs_like(drive(rlx.folder, feed.values()), wanted), wanted)


def test_a_library_refuses_another_kind_of_device(rlx, monkeypatch):
    if "llvmpipe" not in rlx.call("devices", "--").stdout:
        pytest.skip("only lavapipe changes its subgroups")
    assert "run on the CPU" in rlx.call("compile", SORTS, *ON_GPU, "-o", "net.so").stderr
    x = random(5000)
    np.testing.assert_array_equal(rlx.run("net.so", x=x)[0], -np.sort(x)[:3])
    monkeypatch.setenv("LP_NATIVE_VECTOR_WIDTH", "128")
    assert "no Vulkan device is like the one" in rlx.error("net.so", x=x)
