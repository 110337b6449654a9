"""The saved forms: frozen files, exact round trips, the hash, and other readers."""

import json
import random
import re
import struct
import zlib
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from onnx import TensorProto, helper, numpy_helper
from small_models import floats, model

import rlx
from round_trip import through_all_forms

ROOT = Path(__file__).parents[2]
FROZEN = Path(__file__).parent / "Inputs/version1"
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/rlx.schema.json").read_text()))
FORMS = ["mlir", "rlx", "json"]


def parse(text):
    return rlx.Graph.load(text.encode())


def files_of(graph, folder):
    folder.mkdir()
    for form in FORMS:
        graph.save(folder / f"m.{form}")
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("form", FORMS)
def test_version_1_loads_whole(form):
    graph = rlx.Graph.load(FROZEN / f"every_op.{form}")
    assert graph.hash() == (FROZEN / "every_op.hash").read_text().strip()
    assert graph.metadata == {"producer": "a test", "not \\xff text": "\0"}
    assert [port.name for port in graph.outputs] == ["sum", "größe"]
    assert through_all_forms(graph).inputs[-1].has_default


@pytest.mark.parametrize("form", FORMS)
def test_version_1_runs(form):
    session = rlx.InferenceSession(FROZEN / f"affine.{form}")
    x = floats(range(140)).reshape(2, 70)
    np.testing.assert_array_equal(session.run(None, {"x": x})[0], x * np.arange(70) + 0.5)


@pytest.mark.parametrize("form", FORMS)
def test_version_1_loads_word_products(form):
    graph = rlx.Graph.load(FROZEN / f"words.{form}")
    assert graph.hash() == (FROZEN / "words.hash").read_text().strip()


@pytest.mark.parametrize("form", FORMS)
def test_version_1_loads_bets_and_nonces(form):
    graph = rlx.Graph.load(FROZEN / f"draws.{form}")
    assert graph.hash() == (FROZEN / "draws.hash").read_text().strip()
    session = rlx.InferenceSession(graph)
    assert [session.run(None, {"x": floats([1, 2])})[0][0] for _ in range(3)] == [0, 1, 2]
    with pytest.raises(rlx.InvalidError, match="the code bets that n is 2"):
        session.run(None, {"x": floats([1])})


@pytest.mark.parametrize("form", FORMS)
def test_version_1_loads_selections(form):
    graph = rlx.Graph.load(FROZEN / f"selections.{form}")
    assert graph.hash() == (FROZEN / "selections.hash").read_text().strip()
    boxes = floats([[[0, 0, 2, 2], [0, 0, 2, 3], [5, 5, 6, 6]]])
    feed = {"scores": floats([[[2, 3, 1]]]), "boxes": boxes, "overlap": floats([0.5])}
    best, kept = rlx.InferenceSession(graph).run(None, feed)
    assert (best.tolist(), kept.tolist()) == ([[[1, 0]]], [[[1, 2, -1]]])


@pytest.mark.parametrize("form", FORMS)
def test_version_1_loads_span_attention(form):
    graph = rlx.Graph.load(FROZEN / f"spans.{form}")
    assert graph.hash() == (FROZEN / "spans.hash").read_text().strip()
    feed = {"q": floats([[0], [0]]), "v": floats([[2], [4], [8]]), "spans": [[0, 1], [1, 3]]}
    np.testing.assert_allclose(rlx.InferenceSession(graph).run(None, feed)[0], [[1], [4]], 1e-6)


@pytest.mark.parametrize("form", FORMS)
def test_version_1_loads_trees_and_strings(form):
    graph = rlx.Graph.load(FROZEN / f"tabular.{form}")
    assert graph.hash() == (FROZEN / "tabular.hash").read_text().strip()
    labels, maps = rlx.InferenceSession(graph).run(None, {"town": ["Ås", "ROME", "Bern"]})
    assert labels.tolist() == ["north", "south", "north"]
    assert maps[1] == {"north": 0.25, "south": 0.75}


def test_the_frozen_files_hold_every_op():
    generated = Path(rlx.__file__).parents[2] / "dialect/Ops.h.inc"
    ops = set(re.findall(r'StringLiteral\("(rlx\.\w+)"\)', generated.read_text()))
    frozen = "".join(path.read_text() for path in FROZEN.parent.glob("*/*.json"))
    assert len(ops) > 90
    assert ops - set(re.findall(r'"op": "(rlx\.\w+)"', frozen)) == set()


def test_python_packages_read_json_and_weights(tmp_path):
    rlx.Graph.load(FROZEN / "every_op.rlx").save(tmp_path / "m.json")
    document = json.loads((tmp_path / "m.json").read_text(), parse_constant=pytest.fail)
    SCHEMA.check_schema(SCHEMA.schema)
    SCHEMA.validate(document)
    stored = dict(safetensors.deserialize((tmp_path / "m.safetensors").read_bytes()))
    ops = document["module"]["regions"][0]["ops"][0]["regions"][0]["ops"]
    tensors = [op["attributes"]["value"]["Tensor"] for op in ops if op["op"] == "rlx.constant"]
    assert len(tensors) > 23
    for tensor in tensors:
        assert stored[tensor["name"]]["shape"] == tensor["type"]["shape"]
        assert zlib.crc32(stored[tensor["name"]]["data"]) == tensor["crc32"]
    ops[0]["results"][0]["type"]["dtype"] = "f32"
    assert not SCHEMA.is_valid(document)

    rlx.Graph.load(FROZEN / "affine.rlx").save(tmp_path / "m.json")
    assert list(safetensors.numpy.load_file(tmp_path / "m.safetensors")["w0"].flat) == [*range(70)]


def with_scalar(kind, bits):
    literal, dtype = {
        "Float": (f"float 0x{bits:016X}", "f64"),
        "Int": (f"int {bits - (bits >> 63 << 64)}", "i64"),
        "UInt": (f"uint {bits}", "ui64"),
    }[kind]
    return parse(f"""func.func @main() -> tensor<{dtype}> {{
      %0 = rlx.full(#rlx.scalar<{literal}>) : tensor<{dtype}>
      return %0 : tensor<{dtype}> }}""")


def test_scalars_keep_every_bit_and_only_equal_ones_share_a_hash(tmp_path):
    rng = random.Random(5)
    infinity, sign = 0x7FF << 52, 1 << 63
    patterns = {0, 1, sign, sign - 1, 2**64 - 1, 2**53 + 1, infinity, infinity | sign, infinity + 1}
    patterns |= {rng.getrandbits(64) | top for top in (0, infinity) for _ in range(25)}
    hashes = set()
    for kind, code in {"Float": "d", "Int": "q", "UInt": "Q"}.items():
        for bits in patterns:
            graph = through_all_forms(with_scalar(kind, bits))
            assert graph.hash() == with_scalar(kind, bits).hash()
            hashes.add(graph.hash())
            graph.save(tmp_path / "m.json")
            value = json.loads(re.search(f'"{kind}": (.*)', (tmp_path / "m.json").read_text())[1])
            if kind == "Float" and bits & infinity == infinity:
                assert value == f"0x{bits:016x}"
            else:
                assert struct.pack(code, value) == struct.pack("Q", bits)
    assert len(hashes) == 3 * len(patterns)


@pytest.mark.parametrize("size", [0, 1, 64, 256])
@pytest.mark.parametrize("number", [n for n in range(1, 27) if n not in (8, 14, 15)])
def test_tensors_of_each_type_keep_every_bit(number, size, tmp_path):
    dtype = helper.tensor_dtype_to_np_dtype(number)
    name = TensorProto.DataType.Name(number)
    narrow = {"BOOL": 2, "INT2": 4, "UINT2": 4, "INT4": 16, "UINT4": 16, "FLOAT4E2M1": 16}
    rng = np.random.default_rng([number, size])
    raw = rng.integers(0, narrow.get(name, 256), size * dtype.itemsize, np.uint8)
    # NaNs, with and without payloads, in each float type.
    raw[: raw.size // 2] |= 0 if name in narrow else rng.choice(np.uint8([0x7F, 0xFF, 0xF8]))
    source = model("", "y = Identity(w)")
    source.graph.initializer.append(numpy_helper.from_array(raw.view(dtype), "w"))
    through_all_forms(rlx.Graph.load(source.SerializeToString())).save(tmp_path / "m.json")
    ((_, stored),) = safetensors.deserialize((tmp_path / "m.safetensors").read_bytes())
    assert stored["data"] == raw.tobytes()


def random_chain(rng):
    """A graph as a flat list of choices, each with the values that it may take."""
    options = [["x", "X"], ["y", "x"], ["n", "m", "3"], ["float", "double"], range(70)]
    options += [["Add", "Sub", "Mul", "Div"], ["x0", "w", "last"], [0, 1], [0.0, -0.0, 0.1]] * 4
    return options, [rng.choice(option) for option in options]


def build(choices):
    name, output, size, dtype, flipped, *steps = choices
    body = f"x0 = Neg({name}) v0 = Abs(x0) "
    for i in range(len(steps) // 4):
        op, operand, axis, _ = steps[4 * i : 4 * i + 4]
        body += f"""a{i} = {op}(v{i}, {f"v{i}" if operand == "last" else operand})
            b{i} = Softmax<axis = {axis}>(a{i}) v{i + 1} = Add(b{i}, k{i}) """
    numpy_type = np.float32 if dtype == "float" else np.float64
    weights = {f"k{i}": np.array(alpha, numpy_type) for i, alpha in enumerate(steps[3::4])}
    w = np.ones(70, numpy_type)
    w[flipped] = np.nextafter(w[flipped], numpy_type(2))
    body += f"out_{output} = Mul(v4, w)"
    source = model(f"{dtype}[{size}, 70] {name}", body, f"out_{output}", w=w, **weights)
    return rlx.Graph.load(source.SerializeToString())


@pytest.mark.parametrize("seed", range(10))
def test_any_single_change_changes_the_hash(seed):
    rng = random.Random(seed)
    options, choices = random_chain(rng)
    hashes = [build(choices).hash()]
    assert build(choices).hash() == hashes[0]
    for i, option in enumerate(options):
        other = rng.choice([value for value in option if repr(value) != repr(choices[i])])
        hashes.append(build([*choices[:i], other, *choices[i + 1 :]]).hash())
    assert len(set(hashes)) == len(hashes)


def test_internal_names_change_neither_the_hash_nor_the_bytes(tmp_path):
    text = (FROZEN / "every_op.mlir").read_text()
    renamed = re.sub(r"\bw(\d+)\b", r"blob\1", text).replace("%", "%v").replace("@main", "@net")
    renamed = renamed.replace("@body0", "@z").replace("@body1", "@body0")
    renamed = re.sub(r"(rlx\.abs .*)", r'\1 loc("a.py":3:1)', renamed)
    assert parse(renamed).hash() == parse(text).hash()
    assert files_of(parse(renamed), tmp_path / "a") == files_of(parse(text), tmp_path / "b")
    assert parse(text.replace("found", "other")).hash() == parse(text).hash()
    assert parse(text.replace("a test", "other")).hash() == parse(text).hash()
    assert parse(text.replace("too short", "other")).hash() != parse(text).hash()


def test_equal_weights_are_stored_once(tmp_path):
    w = floats(range(10_000))
    source = model("float[10000] x", "s = Add(x, a) y = Mul(s, b)", a=w, b=w)
    for name, data in files_of(rlx.Graph.load(source.SerializeToString()), tmp_path / "m").items():
        assert len(data) < w.nbytes * (2.5 if name == "m.mlir" else 1.5)


def test_large_weights_are_aligned_and_mapped(tmp_path):
    w, path = np.arange(17 << 20, dtype=np.float32), tmp_path / "m.rlx"
    rlx.Graph.load(model("", "y = Neg(w)", w=w).SerializeToString()).save(path)
    assert path.read_bytes().index(w[:100].tobytes()) % 64 == 0
    graph = rlx.Graph.load(path)
    assert str(path) in Path("/proc/self/maps").read_text()
    expected = graph.hash()
    graph.optimize().save(path)
    assert graph.hash() == expected
