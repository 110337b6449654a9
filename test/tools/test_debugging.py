"""rlx diff, --tap, --svg and reproducers. Faults.cpp says what faulty-rlx gets wrong."""

import os
import re
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

ROOT = Path(__file__).parents[2]
BIN = Path(os.environ.get("RLX", ROOT / "build/bin/rlx")).absolute().parent
DIGITS = ROOT / "examples/digits/digits.onnx"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def call(program, *arguments, status=0, **variables):
    result = subprocess.run(
        [BIN / program, *arguments], capture_output=True, text=True, env=os.environ | variables
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def save(graph, x, **weights):
    """Writes m.onnx from ONNX's text, and x.npy. A node is named after its output."""
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> m {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    onnx.save(model, "m.onnx")
    np.save("x.npy", x)
    return model


def diff(*arguments, status, **fault):
    return call("faulty-rlx", "diff", "m.onnx", "x.npy", *arguments, status=status, **fault)


def test_an_error_that_hides_for_some_nodes_is_traced_to_its_start():
    quiet = " ".join(f"q{k + 1} = Neg(q{k})" for k in range(8))
    graph = f"""(float[1, 16, 20, 20] x) => (float[1, 16, 1, 1] y) {{
        image = Conv(x, w) mean = GlobalAveragePool(image) q0 = Add(mean, large) {quiet}
        y = Sub(q8, large) }}"""
    weights = {"w": abs(normal(16, 16, 1, 1)) / 16, "large": np.float32([200])}
    save(graph, abs(normal(1, 16, 20, 20)), **weights)
    report = diff(status=2, WRONG_SUM="mean")
    assert "node 'mean'" in report
    assert "Rounding builds up" not in report


CHAIN = """(float[n, 16] x) => (float[n, 16] y) {
    product = MatMul(x, w)
    positive = Relu(product)
    y = Neg(positive)
}"""

CONTROL = """(float[n, 16] x) => (float[m, 16] y) {
    trips = Constant<value = int64 {3}>()
    yes = Constant<value = bool {1}>()
    zero = Constant<value = float {0}>()
    before = MatMul(x, w)
    looped = Loop(trips, yes, before) <body = body (int64 i, bool go, float[n, 24] h)
            => (bool more, float[n, 24] next) {
        more = Identity(go)
        inner = MatMul(h, square)
        next = Tanh(inner)
    }>
    largest = ReduceMax<keepdims = 0>(x)
    any = Greater(largest, zero)
    chosen = If(any) <
        then_branch = then () => (float[m, 24] twice) { twice = Concat<axis = 0>(looped, before) },
        else_branch = else () => (float[m, 24] once) { once = Neg(looped) }>
    middle = MatMul(chosen, wide)
    after = MatMul(middle, narrow)
    y = Relu(after)
}"""


def save_control():
    shapes = {"w": (16, 24), "square": (24, 24), "wide": (24, 40), "narrow": (40, 16)}
    weights = {name: normal(*shape) / 4 for name, shape in shapes.items()}
    save(CONTROL, normal(5, 16), **weights)


def test_diff_passes_branches_and_loops():
    save_control()
    assert "'y' agrees" in diff(status=0)


@pytest.mark.parametrize("node", ["before", "inner", "middle", "after"])
def test_diff_names_a_node_around_branches_and_loops(node):
    save_control()
    assert f"first to depart is node '{node}'" in diff(status=2, WRONG_KERNEL=node)


def test_diff_finds_a_fused_fault_after_sizes_that_depend_on_data():
    save_control()
    report = diff(status=2, WRONG_FUSION="after")
    assert "inputs:\n  node 'after' (matmul)\n  node 'y' (maximum_scalar)\nTheir result" in report


@pytest.mark.parametrize("sign, node, spoiled", [(1, "first", "second"), (-1, "second", "first")])
def test_diff_looks_inside_the_branch_that_is_taken(sign, node, spoiled):
    graph = """(float[n, 16] x) => (float[n, m] y) {
        total = ReduceSum<keepdims = 0>(x)
        positive = Greater(total, zero)
        chosen = If(positive) <
            then_branch = then () => (float[n, 16] first) { first = MatMul(x, w) },
            else_branch = else () => (float[n, 8] second) { second = MatMul(x, v) }>
        y = Neg(chosen)
    }"""
    x = sign * abs(normal(3, 16))
    save(graph, x, zero=np.array(0, np.float32), w=normal(16, 16), v=normal(16, 8))
    assert f"first to depart is node '{node}'" in diff(status=2, WRONG_KERNEL=node)
    diff(status=0, WRONG_KERNEL=spoiled)
    np.save("x.npy", x * np.float32(np.inf))
    assert f"It comes from node '{node}'" in diff(status=2)


def test_diff_allows_that_rounding_builds_up_in_a_loop():
    graph = """(float[4, 64] x) => (float[4, 64] y) {
        y = Loop(trips, yes, x) <body = body (int64 i, bool go, float[4, 64] h)
                => (bool more, float[4, 64] next) {
            more = Identity(go)
            product = MatMul(h, w)
            next = Sin(product)
        }>
    }"""
    w = normal(64, 64, seed=1) / 3
    save(graph, normal(4, 64), trips=np.array(40), yes=np.array(True), w=w)
    report = diff(status=2)
    assert "first to depart is node 'y' (loop)" in report
    assert "may be rounding" in report


def save_chaos(last):
    """Forty layers, each of which enlarges the rounding of those before it."""
    layers = "".join(f"p{i} = MatMul(h{i}, w) h{i + 1} = Sin(p{i})\n" for i in range(40))
    graph = f"(float[4, 64] x) => (float[4, m] y) {{ h0 = Neg(x) {layers} {last} }}"
    save(graph, normal(4, 64), w=normal(64, 64, seed=1) / 3, v=normal(64, 8, seed=2))


def test_diff_blames_no_node_for_rounding():
    save_chaos("y = Neg(h40)")
    assert "No node was found to be wrong. Rounding builds up" in diff(status=2)


def test_diff_finds_a_fault_behind_rounding():
    save_chaos("y = MatMul(h40, v)")
    assert "first to depart is node 'y'" in diff(status=2, WRONG_KERNEL="y")


def test_diff_passes_over_a_sum_that_cancels():
    graph = """(float[1, 512] x) => (float[1, 16] y) {
        nothing = MatMul(x, ones)
        shifted = Add(x, nothing)
        y = MatMul(shifted, w)
    }"""
    x = normal(1, 512)
    save(graph, x - x.mean(), ones=np.ones((512, 1), np.float32), w=normal(512, 16))
    assert "'nothing' departs" in diff("--tap", "nothing", status=2)
    assert "first to depart is node 'y'" in diff(status=2, WRONG_KERNEL="y")


def test_diff_follows_a_nan_to_where_it_is_made():
    graph = """(float[3] x) => (float[3] y) {
        harmless = Log(x)
        mask = IsNaN(harmless)
        root = Sqrt(x)
        doubled = Add(root, root)
        y = Where(mask, doubled, x)
    }"""
    save(graph, np.float32([1, -1, 4]))
    assert "It comes from node 'root' (sqrt)" in diff(status=2)
    np.save("x.npy", np.float32([1, np.nan, 4]))
    assert "It comes from input 'x'" in diff(status=2)


def test_diff_allows_for_the_rounding_of_f16():
    x, w = normal(3, 16).astype(np.float16), normal(16, 16).astype(np.float16)
    save(CHAIN.replace("float", "float16"), x, w=w)
    assert "tolerance of 0.01" in diff(status=0)


def test_diff_with_expected_files():
    x, w = normal(3, 16), normal(16, 16, seed=1)
    save(CHAIN, x, w=w)
    np.save("product.npy", x @ w)
    np.save("y.npy", -np.maximum(x @ w, 0))
    assert "evaluator" not in diff("--expect", "y.npy", status=0)
    report = diff("--expect", "y.npy", status=2, WRONG_KERNEL="product")
    assert "first to depart is node 'product'" in report

    # As if the model's author had meant Abs.
    np.save("positive.npy", abs(x @ w))
    np.save("y.npy", -abs(x @ w))
    taps = ["--tap", "product", "--tap", "positive"]
    files = [f"--expect={name}={name}.npy" for name in ["y", "positive", "product"]]
    report = diff(*taps, *files, status=2)
    assert "The first that the files show to depart is node 'positive'" in report
    assert "The generated code is not the cause" in report

    np.save("y.npy", np.zeros(3))
    assert "it is f32[3, 16], expected f64[3]" in diff("--expect", "y.npy", status=2)
    assert "there is no output 'z'" in diff("--expect", "z=y.npy", status=1)


@pytest.mark.parametrize("engine", ["--evaluate", "-O0", "-O2"])
def test_taps_follow_the_outputs(engine):
    x, w = normal(3, 16), normal(16, 16, seed=1)
    model = save(CHAIN, x, w=w)
    model.graph.node[1].name = "activation"
    onnx.save(model, "m.onnx")
    taps = ["--tap", "activation", "--tap", "product", "--tap", "x"]
    call("rlx", "run", "m.onnx", "x.npy", engine, *taps, "-o", "out")
    positive = np.maximum(x @ w, 0)
    for index, expected in enumerate([-positive, positive, x @ w, x]):
        np.testing.assert_allclose(np.load(f"out/output_{index}.npy"), expected, atol=1e-5)


def test_tap_of_shape_arithmetic_and_of_a_node_with_two_outputs():
    graph = """(float[n, 4] x) => (float[n, 2] y) {
        size = Shape(x)
        left, right = Split<axis = 1>(x)
        y = Add(left, right)
    }"""
    model = save(graph, normal(3, 4))
    model.graph.node[1].name = "halves"
    onnx.save(model, "m.onnx")
    assert "size: i64[2] = [3, 4]" in call("rlx", "run", "m.onnx", "x.npy", "--tap", "size")
    error = call("rlx", "run", "m.onnx", "--tap", "halves", status=1)
    assert "several tensors, 'left', 'right'" in error


def test_taps_that_cannot_be():
    save_control()
    assert "nearest names are 'middle'" in call("rlx", "run", "m.onnx", "--tap=midle", status=1)
    assert "inside a branch or a loop" in call("rlx", "run", "m.onnx", "--tap=inner", status=1)
    error = call("rlx", "run", "m.onnx", "--tap=middle", "--fallback=ort", status=1)
    assert "neither a library nor a fallback" in error


@pytest.mark.parametrize(
    "form, name",
    [
        ("rlx", "conv_18"),
        ("mlir", "conv_line22"),
        ("json", "/module/regions/0/ops/0/regions/0/ops/18"),
    ],
)
def test_tap_of_a_saved_form(form, name):
    call("rlx", "run", DIGITS, "--tap", "/4/Conv", "-o", "onnx")
    Path("nameless.mlir").write_text(re.sub(r" loc\(.*", "", call("rlx", "convert", DIGITS)))
    for source, tapped in [(DIGITS, "/4/Conv"), ("nameless.mlir", name)]:
        call("rlx", "convert", source, "-o", f"m.{form}")
        call("rlx", "run", f"m.{form}", "--tap", tapped, "-o", "saved")
        np.testing.assert_array_equal(np.load("saved/output_1.npy"), np.load("onnx/output_1.npy"))
    assert "only ONNX keeps" in call("rlx", "run", f"m.{form}", "--tap", "/4/Conv", status=1)


def groups(*arguments, kind="node"):
    """The lines of text in each box of the picture."""
    picture = ElementTree.fromstring(call("rlx", "inspect", "--svg", *arguments))
    found = picture.iterfind(f".//{{*}}g[@class='{kind}']")
    return [[text.text for text in group.iterfind(".//{*}text")] for group in found]


def test_svg_shows_nodes_and_then_fused_groups():
    before = groups(DIGITS)
    assert ["maximum_scalar", "/2/Relu", "→ f32[batch, 16, 8, 8]"] in before
    assert len(before) == 12
    assert len(groups(DIGITS, kind="edge")) == 11
    (fused,) = [box for box in groups(DIGITS, "-O2", "--dim", "batch=3") if "/2/Relu" in box]
    assert "/0/Conv" in fused
    assert fused[-1] == "→ f32[3, 8, 8, 16]"
    assert not list(Path().iterdir())


def test_svg_of_many_nodes_is_an_overview():
    boxes = groups(DIGITS, "--boxes", "2")
    assert [box[0] for box in boxes] == ["input", "5 nodes", "5 nodes", "output"]
    assert "2 × conv" in boxes[1]  # noqa: RUF001


def test_inspect_groups_what_is_unsupported_by_op():
    nodes = " ".join(f"[n{i}] y{i} = Unheard(x)" for i in range(50))
    save(f"(float[2] x) => (float[2] y) {{ {nodes} [other] y = Unseen(x) }}", normal(2))
    lines = call("rlx", "inspect", "m.onnx").split("unsupported:\n")[1].splitlines()
    assert lines[::2] == ["  Unheard, in 50 node(s):", "  Unseen, in 1 node(s):"]
    assert "'n0'" in lines[1]


@pytest.mark.parametrize("level", [[], ["-O2"]])
def test_svg_shows_bodies(level):
    save_control()
    assert [box[0] for box in groups("m.onnx", *level, kind="cluster")] == ["body", "then", "else"]
    assert any("inner" in box for box in groups("m.onnx", *level))


@pytest.mark.parametrize(
    "name, shown",
    [
        (r'</td>"]; a -> b &lt; <script/> \N \\ é', None),
        ("a\nb\x01", "a\ufffdb\ufffd"),
        ("x" * 20_000 + "end", "…" + "x" * 60 + "end"),
    ],
    ids=["markup", "control", "long"],
)
def test_names_stay_text_in_svg(name, shown):
    model = save(CHAIN, normal(1, 16), w=normal(16, 16))
    model.graph.node[1].name = name
    onnx.save(model, "m.onnx")
    assert ["maximum_scalar", shown or name, "→ f32[n, 16]"] in groups("m.onnx")


def test_svg_without_graphviz(tmp_path):
    error = call("rlx", "inspect", DIGITS, "--svg", status=1, PATH=str(tmp_path))
    assert "'dot' is not on the PATH" in error


def reproducers():
    return list(Path().glob("rlx-reproducer-*"))


@pytest.mark.parametrize(
    "fault, message",
    [("FAILING_PASS", "a planted failure"), ("FAILING_LLVM", "cannot be converted to LLVM IR")],
)
@pytest.mark.parametrize("command", ["run", "compile -o m.o --cpu x86-64-v3", "compile --emit asm"])
def test_reproducer_repeats_an_internal_error(fault, message, command):
    error = call("faulty-rlx", *command.split(), DIGITS, status=1, **{fault: "1"})
    assert message in error
    program, *arguments = shlex.split(error.splitlines()[-1])
    assert message in call("faulty-" + program, *arguments, status=1, **{fault: "1"})
    assert "llvm.func @rlx_run" in call(program, *arguments)
    (file,) = reproducers()
    assert file.stat().st_mode & 0o777 == 0o600
    assert 'loc("/0/Conv")' in file.read_text()


def test_reproducer_leaves_out_large_weights():
    graph = "(float[n, 16] x) => (float[n, 1024] y) { h = MatMul(x, small) y = MatMul(h, large) }"
    small = normal(16, 1024)
    save(graph, normal(1, 16), small=small, large=normal(1024, 1024))
    call("faulty-rlx", "run", "m.onnx", status=1, FAILING_PASS="1")
    (file,) = reproducers()
    assert file.stat().st_size < 200_000
    assert small.tobytes().hex().upper() in file.read_text()
    assert "llvm.func @rlx_run" in call("rlx-opt", "--run-reproducer", file)


def test_only_the_newest_reproducers_stay():
    for _ in range(10):
        error = call("faulty-rlx", "run", DIGITS, status=1, FAILING_PASS="1")
    assert len(reproducers()) == 8
    assert Path(error.split()[-1]).exists()


COMPILING = ["run", "compile -o m.o", "compile --emit optimized", "convert -O2 -o m.rlx"]


@pytest.mark.parametrize(
    "fault, message",
    [
        ("bad-op", "rlx.neg: the result is i8[]"),
        ("bad-build", "the ranks differ"),
        ("symbol", "the size batch must be a constant"),
        ("standard", "basic_string::at"),
    ],
)
@pytest.mark.parametrize("command", COMPILING)
def test_any_fault_of_a_pass_is_a_bug(fault, message, command):
    error = call("faulty-rlx", *command.split(), DIGITS, status=1, FAULT=fault)
    assert message in error
    assert "This is a bug in rlx" in error
    (file,) = reproducers()
    assert message in call("faulty-rlx-opt", "--run-reproducer", file, status=1, FAULT=fault)


@pytest.mark.parametrize(
    "fault, message", [("limit", "rank 33 is above the limit"), ("memory", "out of memory")]
)
@pytest.mark.parametrize("command", COMPILING)
def test_a_limit_that_a_pass_meets_is_no_bug(fault, message, command):
    assert message in call("faulty-rlx", *command.split(), DIGITS, status=1, FAULT=fault)
    assert not reproducers()


@pytest.mark.parametrize("command", COMPILING[:3])
def test_the_users_errors_are_no_bugs(command):
    def error(*arguments):
        return call("rlx", *command.split(), *arguments, status=1)

    call("rlx", "convert", DIGITS, "--no-weights", "-o", "bare.mlir")
    call("rlx", "convert", DIGITS, "-o", "whole.rlx")
    call("rlx-opt", "whole.rlx", "--rlx-plan", "-o", "fused.mlir")
    save("(float[n] x, float[3] w) => (float[3] y) { y = Add(x, w) }", normal(3))
    assert "unknown CPU" in error(DIGITS, "--cpu", "none-such")
    assert "are not in the file" in error("bare.mlir")
    assert "already fused" in error("fused.mlir")
    assert "broadcast" in error("m.onnx", "--dim", "n=2")
    assert not reproducers()


def test_a_wrong_input_is_no_bug():
    save("(float[n] x) => (float[3] y) { y = Add(x, w) }", normal(2), w=normal(3))
    assert "do not broadcast" in call("rlx", "run", "m.onnx", "x.npy", status=1)
    assert not reproducers()


def test_error_survives_a_reproducer_that_cannot_be_written():
    error = call("faulty-rlx", "run", DIGITS, status=1, FAILING_PASS="1", TMPDIR="missing")
    assert "a planted failure" in error
    assert "There is no reproducer: cannot write" in error
