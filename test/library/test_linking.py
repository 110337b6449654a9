"""`rlx compile`, and C programs that link what it writes."""

import io
import subprocess
from pathlib import Path

import numpy as np
import pytest
from library_models import assert_close, cnn, parse, random, sizes_from_data, transformer

ROOT = Path(__file__).parents[2]
RELU = "(float[n] x) => (float[n] y) { y = Relu(x) }"


def evaluate(rlx, model, feed):
    return type(rlx)(rlx.folder, ["--evaluate"]).run(model, **feed)


def link(folder, *libraries, compiler="cc"):
    """The driver with these models, and with nothing but libc and libm."""
    names = [Path(library).stem for library in libraries]
    includes = "".join(f'#include "{name}.h"\n' for name in names)
    functions = "".join(f"rlx_model_{name}, " for name in names)
    (folder / "list.c").write_text(f"{includes}const rlx_model_fn models[] = {{{functions}0}};\n")
    flags = ["-std=c99", "-Wall", "-Wpedantic", "-Werror", f"-I{ROOT}/runtime/include"]
    sources = [ROOT / "test/library/driver.c", "list.c", *libraries]
    libc = ["-nodefaultlibs", "-lc", "-lm", "-Wl,--fatal-warnings"]
    subprocess.run([compiler, *flags, *sources, *libc, "-o", "driver"], cwd=folder, check=True)


def drive(folder, inputs, *emulator):
    data = b"".join(np.array(x.shape, np.int64).tobytes() + x.tobytes() for x in inputs)
    return subprocess.run([*emulator, "./driver"], cwd=folder, input=data, capture_output=True)


def outputs_like(result, expected):
    assert result.returncode == 0, result.stderr
    stream = io.BytesIO(result.stdout)
    found = []
    for array in expected:
        shape = np.frombuffer(stream.read(8 * array.ndim), np.int64)
        data = stream.read(shape.prod() * array.itemsize)
        found.append(np.frombuffer(data, array.dtype).reshape(shape))
    return found


@pytest.mark.parametrize("make", [cnn, transformer, sizes_from_data])
def test_the_command_runs_a_shared_library(rlx, make):
    model, feed = make()
    rlx.call("compile", model, "-o", "net.so")
    assert_close(rlx.run("net.so", **feed), evaluate(rlx, model, feed))
    dynamic = subprocess.check_output(["readelf", "-d", rlx.folder / "net.so"], text=True)
    needed = {line.split("[")[1].split(".")[0] for line in dynamic.split("\n") if "NEEDED" in line}
    assert "libc" in needed
    assert needed <= {"libc", "libm", "libpthread"}


@pytest.mark.parametrize(
    ("flags", "compiler", "emulator"),
    [
        ([], "cc", []),
        (
            ["--target", "aarch64-linux-gnu"],
            "aarch64-linux-gnu-gcc",
            ["qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu"],
        ),
    ],
    ids=["host", "aarch64"],
)
def test_two_models_link_into_one_program(rlx, monkeypatch, flags, compiler, emulator):
    inputs, expected = [], []
    for file, (model, feed) in {"cnn.o": cnn(), "transformer.a": transformer()}.items():
        with monkeypatch.context() as patch:
            patch.setenv("PATH", "/no/tools")
            rlx.call("compile", model, "-o", file, *flags)
        inputs += feed.values()
        expected += evaluate(rlx, model, feed)
    link(rlx.folder, "cnn.o", "transformer.a", compiler=compiler)
    assert_close(outputs_like(drive(rlx.folder, inputs, *emulator), expected), expected)
    if emulator:
        code = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", rlx.folder / "cnn.o"])
        assert b"fmla\tv" in code


@pytest.mark.parametrize(
    ("target", "cpu", "compiler", "emulator", "has", "lacks", "feature"),
    [
        ("x86_64", "x86-64-v3", "cc", ["qemu-x86_64"], "Haswell", "IvyBridge", "bmi"),
        ("x86_64", "x86-64-v4", "cc", ["qemu-x86_64"], None, "Haswell", "avx512f"),
        ("x86_64", "sandybridge", "cc", ["qemu-x86_64"], "Haswell", "Haswell,-xsave", "avx"),
        (
            "aarch64",
            "neoverse-n1",
            "aarch64-linux-gnu-gcc",
            ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
            "max",
            "cortex-a53",
            "fullfp16",
        ),
    ],
)
def test_a_cpu_that_lacks_a_feature_gives_an_error(
    rlx, target, cpu, compiler, emulator, has, lacks, feature
):
    rlx.call("compile", parse(RELU), "-o", "relu.o", f"--target={target}-linux-gnu", f"--cpu={cpu}")
    link(rlx.folder, "relu.o", compiler=compiler)
    x = random(100)
    refused = drive(rlx.folder, [x], *emulator, "-cpu", lacks)
    assert refused.returncode == 3
    assert f"this CPU lacks {feature}," in refused.stderr.decode()
    if has:
        found = outputs_like(drive(rlx.folder, [x], *emulator, "-cpu", has), [x])
        assert_close(found, [np.maximum(x, 0)])


@pytest.mark.parametrize("cpu", ["cortex-a53", "neoverse-n1", "neoverse-v1"])
def test_bytes_are_rounded_and_multiplied_exactly_on_aarch64(rlx, cpu):
    text = """(float[n, 40] x) => (int32[n, 19] y) <float scale = {0.01}> {
      q = QuantizeLinear(x, scale)
      y = MatMulInteger(q, w)
    }"""
    model = parse(text, w=(random(40, 19) * 99).clip(-128, 127).astype(np.int8))
    x = random(11, 40)
    x[0, :4] = np.nan, np.inf, -np.inf, 0.025
    rlx.call("compile", model, "-o", "net.o", "--target=aarch64-linux-gnu", f"--cpu={cpu}")
    link(rlx.folder, "net.o", compiler="aarch64-linux-gnu-gcc")
    expected = evaluate(rlx, model, {"x": x})
    ran = drive(rlx.folder, [x], "qemu-aarch64", "-cpu", "max", "-L", "/usr/aarch64-linux-gnu")
    np.testing.assert_array_equal(outputs_like(ran, expected), expected)


def test_f16_needs_no_helper_from_outside_on_the_oldest_cpu(rlx):
    text = """(float16[n] h, float[m] f) => (float[n] wide, float16[m] narrow) {
      wide = Cast<to = 1>(h)
      narrow = Cast<to = 10>(f)
    }"""
    rlx.call("compile", parse(text), "-o", "casts.o", "--cpu", "x86-64")
    link(rlx.folder, "casts.o")
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        exact = halves.astype(np.float32)
        ties = np.append((exact[1:] + exact[:-1]) / 2, np.float32([65520, 1e30, 1e-30]))
        floats = np.concatenate([exact, ties, np.nextafter(ties, 0), np.nextafter(ties, ties * 2)])
        expected = [exact, floats.astype(np.float16)]
    result = drive(rlx.folder, [halves, floats], "qemu-x86_64", "-cpu", "qemu64")
    for found, wanted in zip(outputs_like(result, expected), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)
        assert (np.signbit(found) == np.signbit(wanted)).all()


def test_the_oldest_cpu_does_not_call_libm_to_multiply_and_add(rlx):
    model, feed = transformer()
    rlx.call("compile", model, "-o", "net.so", "--cpu", "x86-64")
    assert_close(rlx.run("net.so", **feed), evaluate(rlx, model, feed))
    assert b"fmaf" not in subprocess.check_output(["nm", "-u", rlx.folder / "net.so"])


def test_names_cannot_break_the_header(rlx):
    model = parse(RELU)
    name = 'a*/"\n#error ??/\r\u202e%s\\'
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
    rlx.call("compile", model, "-o", "odd.a")
    link(rlx.folder, "odd.a")
    subprocess.run(["clang++-22", "-fsyntax-only", "-xc++", rlx.folder / "odd.h"], check=True)
    rlx.call("compile", model, "-o", "lib3 odd-name.so")
    assert "rlx_model_3_odd_name(void)" in (rlx.folder / "lib3 odd-name.h").read_text()
    assert "#error ??/" in rlx.error("lib3 odd-name.so", **{name: random(2, 2)})


def test_the_runtime_is_small_and_exports_one_name(rlx):
    rlx.call("compile", parse(RELU), "-o", "relu.o", "--name", "chosen")
    assert (rlx.folder / "relu.o").stat().st_size < 100_000
    names = subprocess.check_output(["nm", "-gj", "--defined-only", rlx.folder / "relu.o"])
    assert names.split() == [b"rlx_model_chosen"]


def test_a_failed_guard_is_named(rlx):
    model = parse("(float[a] x, float[b] y) => (float[c] z) { [join] z = Add(x, y) }")
    rlx.call("compile", model, "-o", "add.so")
    assert_close(rlx.run("add.so", x=random(3), y=random(3)), [2 * random(3)])
    message = rlx.error("add.so", x=random(3), y=random(1))
    for part in ("join", "the library assumes that", "a = 3, b = 1"):
        assert part in message


def test_an_initializer_that_is_an_input_is_frozen(rlx):
    text = "(float[3] bias, float[n, 3] x) => (float[n, 3] y) { y = Add(x, bias) }"
    rlx.call("compile", parse(text, bias=random(3)), "-o", "add.so")
    assert_close(rlx.run("add.so", x=random(2, 3)), [random(2, 3) + random(3)])
    assert "there is no input 'bias'" in rlx.error("add.so", x=random(2, 3), bias=random(3))


def test_a_shape_may_be_an_input_once_its_length_is_pinned(rlx):
    model = parse("(float[6] x, int64[n] to) => (float[a, b] y) { y = Reshape(x, to) }")
    assert "i64[n]" in rlx.call("compile", model, "-o", "net.so", status=1).stderr
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_value = 2
    rlx.call("compile", model, "-o", "net.so")
    assert_close(rlx.run("net.so", x=random(6), to=[3, -1]), [random(6).reshape(3, 2)])
    message = rlx.error("net.so", x=random(6), to=[4, 2])
    assert 'node "y"' in message
    assert "size0 = 4, size1 = 2" in message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "net.so", "--linker", "no-such-cc"], "'no-such-cc' was not found"),
        (["-o", "net.so", "--linker", "false"], "failed: exit code 1"),
        (["-o", "net.dll"], "ends with .so, .o or .a"),
        (["-o", "net.o", "--name", "a b"], "only letters, digits and _"),
        (["-o", "net.o", "--target", "riscv64-linux-gnu"], "is not supported"),
        (["-o", "net.o", "--target", "aarch64-linux-gnu", "--cpu", "znver3"], "unknown CPU"),
        (["-o", "missing/net.a"], "cannot write 'missing/net.a'"),
        (["-o", "mine.o"], "which rlx did not write"),
    ],
)
def test_a_failure_leaves_the_folder_as_it_was(rlx, arguments, message):
    for name in ("net.so", "mine.h"):
        (rlx.folder / name).write_text("old")
    assert message in rlx.call("compile", parse(RELU), *arguments, status=1).stderr
    assert sorted(p.name for p in rlx.folder.iterdir()) == ["mine.h", "model.onnx", "net.so"]
    assert (rlx.folder / "net.so").read_text() == (rlx.folder / "mine.h").read_text() == "old"


def test_the_command_says_why_it_cannot_run_a_library(rlx):
    for file in ("net.so", "net.o", "net.a"):
        rlx.call("compile", parse(RELU), "-o", file)
    rlx.call("compile", parse(RELU), "-o", "arm.so", "--target", "aarch64-linux-gnu")
    (rlx.folder / "cut.so").write_bytes((rlx.folder / "net.so").read_bytes()[:9000])
    for arguments, message in [
        (["net.o"], "as a .so from `rlx compile`"),
        (["net.a"], "a static library"),
        (["arm.so"], "is for aarch64"),
        (["cut.so"], "cut short"),
        (["/usr/lib/x86_64-linux-gnu/libm.so.6"], "not made by `rlx compile`"),
        (["net.so", "-O0"], "compiled already"),
    ]:
        assert message in rlx.call("run", *arguments, status=1).stderr


def test_bench_and_the_example_time_a_library(rlx):
    rlx.call("compile", transformer()[0], "-o", "net.so")
    result = rlx.call("bench", "net.so", "--seconds=0", "--dim", "length=5")
    assert "i64[1, 5]" in result.stderr
    assert "median_ms" in result.stdout
    example = [f"-I{ROOT}/runtime/include", ROOT / "examples/time_library.c", "-o", "time"]
    subprocess.run(["cc", *example], cwd=rlx.folder, check=True)
    report = subprocess.check_output(["./time", "./net.so", "2", "0", "length=5"], cwd=rlx.folder)
    assert report.split()[::2] == [b"median_ms", b"min_ms"]
    assert float(report.split()[1]) > 0
