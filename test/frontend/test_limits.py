"""Small ONNX files that ask for much. docs/limits.md states the limits."""

import subprocess
import sys

import numpy as np
import onnx.parser
import pytest
from capped import SECONDS, refusal, run_capped
from onnx import TensorProto, helper, numpy_helper
from small_models import floats, ints, model

TOO_MANY_BYTES = "bytes with its functions, loops and tensors written out"


def doubling(levels, leaf):
    """Functions that each call the next one twice."""
    graph = model("float x", "y = local.F0(x)")
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    bodies = [f"b = local.F{i}(a) c = local.F{i}(b)" for i in range(1, levels + 1)]
    for i, body in enumerate([*bodies, leaf]):
        graph.functions.append(onnx.parser.parse_function(f"{header} F{i} (a) => (c) {{{body}}}"))
    return graph


def large_constant_in_a_function():
    graph = doubling(14, "k = Constant<value=float[1] {0}>() c = Neg(a)")
    graph.functions[-1].node[0].attribute[0].t.CopyFrom(numpy_helper.from_array(np.ones(1 << 17)))
    return graph


def long_name_of_a_call():
    graph = doubling(0, " ".join(f"v{i} = Neg(a)" for i in range(5000)) + " c = Neg(a)")
    graph.graph.node[0].name = "n" * 1_000_000
    return graph


def nested_branches(depth):
    graph = model("bool c", "y = Not(c)")
    for _ in range(depth):
        inner = helper.make_graph(graph.graph.node, "g", [], graph.graph.output)
        plain = model("", "y = Not(c)").graph
        del graph.graph.node[:]
        # Protobuf refuses to copy a message that is this deep.
        node = graph.graph.node.add(op_type="If", input=["c"], output=["y"])
        node.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g.CopyFrom(inner)
        node.attribute.add(name="else_branch", type=onnx.AttributeProto.GRAPH).g.CopyFrom(plain)
    return graph


def nested_unrolled_loops():
    body = " ".join(f"u{i} = Identity(x)" for i in range(50)) + " t = Identity(s4)"
    for i in (4, 3, 2, 1):
        trip = f"g (int64 i{i}, bool c{i}, s{i}) => (c{i}, t) {{ {body} }}"
        body = f"t = Loop(trips, , s{i - 1}) <body = {trip}>"
    text = f"s0 = SequenceConstruct(x) {body} y = SequenceLength(t)"
    return model("float x", text, trips=ints(256))


def growing_sequence():
    steps = " ".join(f"s{i + 1} = SequenceInsert(s{i}, x)" for i in range(30_000))
    return model("float x", f"s0 = SequenceEmpty() {steps} y = SequenceLength(s30000)")


def sparse(*shape):
    graph = model("", "y = Neg(w)")
    parts = numpy_helper.from_array(floats([7]), "w"), numpy_helper.from_array(ints([1]))
    graph.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, shape))
    return graph


def many_samplers():
    body = " ".join(f'y{i} = GridSample<mode="cubic">(x, grid)' for i in range(500))
    return model("float[1,1,2,2,2,2,2,2] x, float[1,1,1,1,1,1,1,6] grid", body, "y0", opset=20)


def size_chain(step, count):
    """`step` makes the size {b} of the size {a}."""
    steps = " ".join(step.format(a=f"s{i}", b=f"s{i + 1}") for i in range(count))
    body = f"s0 = Shape(x) t = Shape(z) {steps} y = ConstantOfShape(s{count})"
    return model("float[n] x, float[m] z", body, three=ints([3]))


def product_of_sums():
    inputs = ", ".join(f"float[n{i}] x{i}" for i in range(1900))
    parts = ", ".join(f"x{i}" for i in range(1900))
    return model(inputs, f"v = Concat<axis=0>({parts}) k = Shape(v) y = Tile(v, k)")


def many(field, count):
    graph = model("float x", "y = Neg(x)")
    for i in range(count):
        field(graph, str(i))
    return graph


def add_input(graph, name):
    graph.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, []))


def add_output(graph, _):
    graph.graph.output.add(name="y")


def add_metadata(graph, name):
    graph.metadata_props.add(key=name, value="v")


BRANCH = """k = Cast<to=9>(a) c = If(k) <then_branch = t () => (r) { r = Neg(a) },
                                         else_branch = e () => (r) { r = Abs(a) }>"""
ONES = ",".join(["1"] * 33)

PAST_A_LIMIT = {
    "rank": (lambda: model(f"float[{ONES}] x", "y = Neg(x)"), "rank 33 is above the limit of 32"),
    "elements": (
        lambda: model("", "y = ConstantOfShape(s)", s=ints([2**24, 2**24 + 1])),
        "above the limit of 2^48 elements",
    ),
    "overflow": (
        lambda: model("float[4] x", "y = Pad(x, k)", k=ints([2**62, 2**62])),
        "does not fit in 64 bits",
    ),
    "calls": (lambda: doubling(40, "c = Neg(a)"), "expand to more than 1000000 nodes"),
    "unrolled loops": (nested_unrolled_loops, "expand to more than 1000000 nodes"),
    "branches": (lambda: doubling(14, BRANCH), "more than 16384 branches and loop bodies"),
    "nested graphs": (lambda: nested_branches(32), "nests graphs more than 31 deep"),
    "constants of calls": (large_constant_in_a_function, TOO_MANY_BYTES),
    "names of calls": (long_name_of_a_call, TOO_MANY_BYTES),
    "sequence": (growing_sequence, TOO_MANY_BYTES),
    "sparse": (lambda: sparse(2**15, 2**15), "bytes when it is dense"),
    "ops": (many_samplers, "more than 1000000 ops to build"),
    "list": (
        lambda: model("float[1] x, int64[4000000000] s", "y = Reshape(x, s)"),
        "a list of 4000000000 sizes is above the limit of 4096",
    ),
    "kernel": (
        lambda: model("float[1,1,1] x, float[1,1,2000000000] w", "y = ConvTranspose(x, w)"),
        "more than 65536 taps",
    ),
    "symbol": (
        lambda: model(f"float[{'n' * 5000}] x", "y = Neg(x)"),
        "is longer than 4096 bytes",
    ),
    "inputs": (lambda: many(add_input, 50_000), "more than 8192 inputs or outputs"),
    "outputs": (lambda: many(add_output, 50_000), "more than 8192 inputs or outputs"),
    "metadata": (lambda: many(add_metadata, 50_000), "more than 4096 entries of metadata"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit(name, tmp_path):
    make, message = PAST_A_LIMIT[name]
    assert message in refusal(tmp_path / "m.onnx", make().SerializeToString())


def pooled_shape():
    big = 2**31 - 1
    body = f"""p = MaxPool<kernel_shape=[{big},{big}], pads=[{big - 1},{big - 1},0,0]>(k)
               c = Cast<to=7>(p) s = Reshape(c, one) y = ConstantOfShape(s)"""
    return model("", body, k=floats([[[[2]]]]), one=ints([1]))


def long_einsum():
    equation, inputs = ",".join(["ab"] * 20_000), ",".join(["x"] * 20_000)
    return model("float[2,2] x", f'y = Einsum<equation="{equation}->ab">({inputs})')


def largest_of_sizes():
    inputs = ", ".join(f"float[n{i}] x{i}" for i in range(500))
    shapes = " ".join(f"s{i} = Shape(x{i})" for i in range(500))
    sizes = ", ".join(f"s{i}" for i in range(500))
    return model(inputs, f"{shapes} s = Max({sizes}) y = ConstantOfShape(s)")


WITHIN_THE_LIMITS = {
    "nested graphs": lambda: nested_branches(31),
    "calls": lambda: doubling(12, "c = Neg(a)"),
    "window": pooled_shape,
    "einsum": long_einsum,
    "largest of sizes": largest_of_sizes,
    "product of sums": product_of_sums,
    # What is too much for a size is computed by the model.
    "squared sizes": lambda: size_chain("u{b} = Add({a}, t) {b} = Mul(u{b}, u{b})", 40),
    "nested sizes": lambda: size_chain("u{b} = Mul({a}, t) {b} = Div(u{b}, three)", 250),
}


@pytest.mark.parametrize("name", WITHIN_THE_LIMITS)
def test_within_the_limits(name, tmp_path):
    onnx.save(WITHIN_THE_LIMITS[name](), tmp_path / "m.onnx")
    for source, target in (("m.onnx", "m.mlir"), ("m.mlir", "m.rlx")):
        result = run_capped("convert", tmp_path / source, "-o", tmp_path / target)
        assert result.returncode == 0, result.stderr[-1000:]


def many_attributes():
    graph = model("float x", "y = Neg(x)")
    # Two bytes of the file become a message of a few hundred.
    node = b"\x2a\x00" * 8_000_000
    for tag in (b"\x0a", b"\x3a"):
        size = len(node)
        varint = bytes(size >> shift & 127 | 128 * (shift < 21) for shift in range(0, 28, 7))
        node = tag + varint + node
    return graph.SerializeToString() + node


@pytest.mark.parametrize(
    "make",
    [
        lambda: sparse(2**14, 2**14).SerializeToString(),
        many_attributes,
        lambda: many(add_input, 8000).SerializeToString(),
    ],
    ids=["tensor", "messages", "inside MLIR"],
)
def test_an_allocation_fails_while_loading(make, tmp_path):
    assert "out of memory" in refusal(tmp_path / "m.onnx", make(), megabytes=500)


@pytest.mark.parametrize(
    ("name", "make"),
    [("m.onnx", many_attributes), ("m.json", lambda: b"[" + b"[0]," * 8_000_000 + b"0]")],
)
def test_a_failed_allocation_is_an_error_of_rlx(name, make, tmp_path):
    (tmp_path / name).write_bytes(make())
    script = f"""if True:
        import resource
        from rlx import Graph
        pages = int(open("/proc/self/statm").read().split()[0])
        resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (100 << 20),) * 2)
        Graph.load("{tmp_path / name}")"""
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS)
    assert "UnsupportedError" in result.stderr
    assert "out of memory" in result.stderr


def test_an_allocation_fails_while_folding(tmp_path):
    graph = model("", "y = Cast<to=11>(w)")
    parts = numpy_helper.from_array(np.ones(1, np.uint8), "w"), numpy_helper.from_array(ints([1]))
    graph.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2**28]))
    message = refusal(tmp_path / "m.onnx", graph.SerializeToString(), "-O2", megabytes=1500)
    assert "out of memory: the tensor f64[268435456]" in message
