"""Trees and pipelines with strings, as libraries that a C program runs."""

import subprocess

import numpy as np
import onnx
import pytest
from test_linking import drive, link, outputs_like
from values import one_node

import rlx as package
from tabular_models import MODELS

ARM = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]


def packed(array):
    if array.dtype != object:
        return [array]
    strings = [each.encode() for each in array.flat]
    ends = np.cumsum(list(map(len, strings))).reshape(array.shape)
    return [ends, np.frombuffer(b"".join(strings), np.uint8)]


@pytest.mark.parametrize(
    ("name", "is_arm"),
    [("lightgbm_classes", False), ("columns", False), ("random_forest", True), ("columns", True)],
)
def test_a_c_program_runs_it_with_only_libc(rlx, name, is_arm):
    model = MODELS[name](70)
    labels, maps = package.InferenceSession(model.proto.SerializeToString()).run(None, model.feed)
    keys = np.array([*maps[0]], labels.dtype)
    wanted = [*packed(labels), *packed(keys), np.float32([[*each.values()] for each in maps])]
    flags = ["--target", "aarch64-linux-gnu"] * is_arm
    assert "bets" not in rlx.call("compile", model.proto, "-o", "net.o", *flags).stderr
    link(rlx.folder, "net.o", compiler="aarch64-linux-gnu-gcc" if is_arm else "cc")
    inputs = [part for array in model.feed.values() for part in packed(array)]
    found = outputs_like(drive(rlx.folder, inputs, *ARM * is_arm), wanted)
    for a, b in zip(found, wanted, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5, strict=True)


def test_ends_outside_the_bytes_are_an_error(rlx):
    model = onnx.load_from_string(one_node("StringConcat", ["a"], ["b"])[0])
    rlx.call("compile", model, "-o", "net.o")
    link(rlx.folder, "net.o")
    good = packed(np.array(["ab"], object))
    result = drive(rlx.folder, [*good, np.array([3]), good[1]])
    assert b"lie within the bytes" in result.stderr


def test_a_regular_expression_links_re2(rlx):
    source, feed = one_node("RegexFullMatch", np.array(["é", "1"], object), pattern=r"\pL")
    model = onnx.load_from_string(source)
    assert "needs libstdc++ and " in rlx.call("compile", model, "-o", "net.so").stderr
    assert "libre2" in subprocess.check_output(["readelf", "-d", rlx.folder / "net.so"], text=True)
    assert rlx.run("net.so", **feed)[0].tolist() == [True, False]
    refusal = rlx.call("compile", model, "-o", "arm.o", "--target", "aarch64-linux-gnu", status=1)
    assert "machine of the target's architecture" in refusal.stderr
