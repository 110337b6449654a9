"""The saved forms keep the names of nodes, outside the hash."""

import json
import pickle
import re
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from small_models import floats, model

import rlx as package
from round_trip import through_all_forms

ROOT = Path(__file__).parents[2]
FROZEN = Path(__file__).parent / "Inputs/version1"
FORMS = ["mlir", "rlx", "json"]
MISFIT = {"a": np.ones((2, 3), np.float32), "b": np.ones((4, 2), np.float32)}


def product(name):
    source = model("float[2, k] a, float[n, 2] b", "y = MatMul(a, b)")
    source.graph.node[0].name = "?" * len(name)
    # Protobuf's Python API takes only UTF-8.
    return package.Graph.load(source.SerializeToString().replace(b"?" * len(name), name))


def names_in(graph, folder):
    graph.save(folder / "names.json")
    document = json.loads((folder / "names.json").read_text())
    jsonschema.validate(document, json.loads((ROOT / "docs/rlx.schema.json").read_text()))
    ops = document["module"]["regions"][0]["ops"][0]["regions"][0]["ops"]
    return {op["node"] for op in ops if "node" in op}


@pytest.mark.parametrize("form", FORMS)
def test_a_message_names_the_node(form, tmp_path):
    product(b"/head/MatMul").save(tmp_path / f"m.{form}")
    with pytest.raises(package.InvalidError, match='node "/head/MatMul"'):
        package.InferenceSession(tmp_path / f"m.{form}").run(None, MISFIT)


@pytest.mark.parametrize("form", FORMS)
def test_a_profile_and_a_picture_name_the_node(form, rlx):
    rlx.convert(ROOT / "examples/digits/digits.onnx", "-O2", "-o", f"m.{form}")
    assert "/4/Conv" in rlx.call("profile", f"m.{form}", "--runs=1").stdout
    assert "/4/Conv" in rlx.call("inspect", f"m.{form}", "--svg").stdout


def test_a_pickle_names_the_node():
    session = pickle.loads(pickle.dumps(package.InferenceSession(product(b"kept"))))
    with pytest.raises(package.InvalidError, match='node "kept"'):
        session.run(None, MISFIT)


def test_names_are_outside_the_hash_but_not_the_cache_key(tmp_path, monkeypatch):
    monkeypatch.setenv("RLX_CACHE_MB", "10")
    monkeypatch.setenv("RLX_CACHE_DIR", str(tmp_path / "cache"))
    assert product(b"one").hash() == product(b"two").hash()
    for name in ("one", "two"):
        product(name.encode()).save(tmp_path / "m.rlx")
        with pytest.raises(package.InvalidError, match=f'node "{name}"'):
            package.InferenceSession(tmp_path / "m.rlx").run(None, MISFIT)


@pytest.mark.parametrize(
    "name, written",
    [
        ("größe".encode(), "größe"),
        (b'") } // \\\n{-# affine_map #a', '") } // \\\n{-# affine_map #a'),
        (b"[" * 300, "[" * 300),
        (b"\xff\xfe", "\0fffe"),
        (b"\0a", "\0" + "0061"),
        (b"x" + "é".encode() * 400, "x" + "é" * 255),
    ],
    ids=["unicode", "syntax", "brackets", "not-utf8", "zero", "long"],
)
def test_any_name_stays_text(name, written, tmp_path):
    assert names_in(through_all_forms(product(name)), tmp_path) == {written}


def test_ops_in_bodies_and_kernels_keep_their_names(tmp_path):
    lines = (FROZEN / "every_op.mlir").read_text().splitlines()
    ops = lines[: lines.index("{-#")]
    ends = [i for i, line in enumerate(ops) if re.match(r"    +(}|.*rlx\.\w+ .*[^{]$)", line)]
    ends = [i for i in ends if "rlx.yield" not in lines[i]]
    for i in ends:
        lines[i] += f' loc("line {i}")'
    assert len(ends) > 90
    through_all_forms(package.Graph.load("\n".join(lines).encode())).save(tmp_path / "m.mlir")
    assert (tmp_path / "m.mlir").read_text().splitlines() == lines


@pytest.mark.parametrize("form", FORMS)
def test_a_file_without_names_gets_none(form, tmp_path):
    package.Graph.load(FROZEN / f"affine.{form}").save(tmp_path / f"m.{form}")
    assert (tmp_path / f"m.{form}").read_bytes() == (FROZEN / f"affine.{form}").read_bytes()


def test_a_name_must_be_a_string(tmp_path):
    package.Graph.load(model("", "y = Neg(w)", w=floats([1])).SerializeToString()).save(
        path := tmp_path / "m.json"
    )
    path.write_text(path.read_text().replace('"node": "y"', '"node": 3'))
    with pytest.raises(package.InvalidError, match="/node: expected a string"):
        package.Graph.load(path)
