"""The rlx command on files that NumPy and ONNX write and read."""

import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).parents[2]
RLX = Path(os.environ.get("RLX", ROOT / "build/bin/rlx")).absolute()
DIGITS = ROOT / "examples/digits"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rlx(*arguments, status=0, stdout=subprocess.PIPE, **options):
    result = subprocess.run(
        [RLX, *arguments], stdout=stdout, stderr=subprocess.PIPE, text=True, **options
    )
    assert result.returncode == status, result.stderr
    return result


def save_model(inputs, op="Identity", domain="", initializers=()):
    """Writes m.onnx, which applies `op` to each input, given as name: (type, shape)."""
    graph = helper.make_graph(
        [helper.make_node(op, [n], [f"{n}_out"], f"{n}_node", domain=domain) for n in inputs],
        "model",
        [helper.make_tensor_value_info(n, *spec) for n, spec in inputs.items()],
        [helper.make_tensor_value_info(f"{n}_out", *spec) for n, spec in inputs.items()],
        initializers,
    )
    opsets = [helper.make_opsetid(name, 17) for name in sorted({"", domain})]
    onnx.save(helper.make_model(graph, opset_imports=opsets), "m.onnx")


def run(*arguments):
    rlx("run", "m.onnx", *arguments, "-o", "new/out")
    return [np.load(path) for path in sorted(Path("new/out").iterdir())]


CUBE = np.arange(24).reshape(2, 3, 4)
ARRAYS = {
    **{code: CUBE.astype(code) for code in ["f2", "f4", "f8", "i1", "u2", "i8", "?", ">f8", ">i2"]},
    "fortran": np.asfortranarray(CUBE.astype(">f4")),
    "scalar": np.array(2.5, "f4"),
    "vector": np.arange(3, dtype="f4"),
    "empty": np.zeros((0, 3), "f4"),
}


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("name", ARRAYS)
def test_npy_variants(name, version):
    array = ARRAYS[name]
    native = array.astype(array.dtype.newbyteorder("="))
    save_model({"x": (helper.np_dtype_to_tensor_dtype(native.dtype), array.shape)})
    with Path("x.npy").open("wb") as file:
        np.lib.format.write_array(file, array, (version, 0))
    np.testing.assert_array_equal(run("x.npy", "--evaluate")[0], native, strict=True)


@pytest.mark.parametrize(
    ("dtype", "message"),
    [("c8", "'<c8' is not supported"), ("O", "'|O' is not supported"), ("i4,f4", "plain array")],
)
def test_other_numpy_types_are_named(dtype, message):
    save_model({"x": (TensorProto.FLOAT, [1])})
    np.save("x.npy", np.zeros(1, dtype))
    assert message in rlx("run", "m.onnx", "x.npy", status=1).stderr


def test_pb_in_and_out():
    save_model({"x": (TensorProto.INT64, ["n", 3, 4])}, "Neg")
    onnx.save_tensor(numpy_helper.from_array(CUBE), "x.pb")
    rlx("run", "m.onnx", "x.pb", "-o", ".", "--format", "pb")
    output = onnx.load_tensor("output_0.pb")
    assert output.name == "x_out"
    np.testing.assert_array_equal(numpy_helper.to_array(output), -CUBE, strict=True)


def test_type_that_numpy_lacks_needs_pb():
    save_model({"x": (TensorProto.BFLOAT16, [1])})
    assert "--format pb" in rlx("run", "m.onnx", "--evaluate", "-o", "out", status=1).stderr
    assert not Path("out").exists()


@pytest.fixture
def three_inputs():
    default = numpy_helper.from_array(np.array(9), "w")
    save_model(dict.fromkeys(["a", "w", "a=b"], (TensorProto.INT64, [])), initializers=[default])
    for value, file in enumerate(["0.npy", "1.npy", "a=2.npy", "b=3.npy"]):
        np.save(file, value)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["0.npy", "1.npy"], [0, 9, 1]),
        (["0.npy", "a=1.npy"], [1, 9, 0]),
        (["a=b=0.npy", "a=b=3.npy"], [3, 9, 0]),
        (["a=2.npy", "b=3.npy", "w=a=2.npy"], [2, 2, 3]),
    ],
)
def test_files_find_their_inputs(three_inputs, arguments, expected):
    assert run(*arguments) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["0.npy"], "no file for input 'a=b'"),
        (["0.npy", "0.npy", "1.npy"], "no input is left for '1.npy'"),
        (["a=0.npy", "a=1.npy"], "input 'a' is given twice"),
        (["z=0.npy"], "no input 'z' and no file 'z=0.npy'; the model takes 'a' i64[], 'a=b'"),
        (["a=gone.npy"], "cannot read 'gone.npy'"),
    ],
)
def test_files_that_find_no_input(three_inputs, arguments, message):
    assert message in rlx("run", "m.onnx", *arguments, status=1).stderr


def test_made_up_inputs_are_valid_and_repeat():
    save_model(
        {
            "ids": (TensorProto.INT64, ["batch", "length"]),
            "attention_mask": (TensorProto.INT64, ["batch", "length"]),
            "pixels": (TensorProto.FLOAT, ["batch", 500]),
        }
    )
    ids, mask, pixels = run("--dim", "length=50")
    assert ids.shape == (1, 50)
    assert set(ids.flat) == {0, 1}
    assert set(mask.flat) == {1}
    assert 0 < pixels.min() < 0.1 < 0.9 < pixels.max() <= 1
    np.testing.assert_array_equal(run("--dim", "length=50")[2], pixels)


def test_summary_counts_nan_apart():
    save_model({"x": (TensorProto.FLOAT, [100])})
    np.save("x.npy", np.array([np.nan, *range(99)], "f4"))
    assert rlx("run", "m.onnx", "x.npy").stdout == (
        "x_out: f32[100] = [nan, 0, 1, 2, 3, 4, 5, 6, ...]\n"
        "  min 0, max 98, mean 49, apart from 1 NaN\n"
    )


def test_unsupported_nodes_are_all_listed():
    save_model(dict.fromkeys("ab", (TensorProto.FLOAT, [1])), "Mystery", "com.example")
    report = rlx("run", "m.onnx", status=1).stderr
    assert all(word in report for word in ["a_node", "b_node", "Mystery", "17"])
    assert "Mystery, in 2 node(s):\n    node 'a_node'" in rlx("inspect", "m.onnx").stdout


def test_digits_are_classified():
    rlx("run", DIGITS / "digits.onnx", DIGITS / "images.npy", "-o", ".")
    assert (np.load("output_0.npy").argmax(1) == np.load(DIGITS / "labels.npy")).mean() >= 0.9


def test_bench_prints_json():
    result = rlx("bench", DIGITS / "digits.onnx", "--seconds", "0.05", "--json")
    report = json.loads(result.stdout)
    assert report["compile_ms"] > 0
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p90_ms"]


def test_failed_write_keeps_the_old_file():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    Path("m.mlir").write_text("old")
    command = ["convert", DIGITS / "digits.onnx", "-o", "m.mlir"]
    assert "cannot write 'm.mlir'" in rlx(*command, status=1, preexec_fn=limit_file_size).stderr
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"m.mlir": "old"}


def test_closed_pipe_is_an_error():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        result = rlx("convert", DIGITS / "digits.onnx", status=1, stdout=pipe)
    assert "cannot write to standard output: Broken pipe" in result.stderr
