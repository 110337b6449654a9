"""Strings, sequences, maps and optionals as inputs and outputs: in Python and in the command."""

import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper
from values import assert_same, check, parse, run

import rlx as package

ECHO = parse("(string[n] x) => (string[n] y) { y = Identity(x) }")
LIST = parse("""(seq(float[?]) x, int64 at) => (seq(float[?]) rest, float[?] taken)
  { rest = SequenceErase(x, at) taken = SequenceAt(x, at) }""")
MAYBE = parse("""(optional(string[n]) x) => (bool has, optional(string[n]) same)
  { has = OptionalHasElement(x) same = Identity(x) }""")
COUNTS = parse("""(map(string, float) x) => (seq(map(string, float)) y) {
  row = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "é"]>(x)
  y = ai.onnx.ml.ZipMap<classlabels_strings = ["first", "second"]>(row) }""")


@pytest.mark.parametrize("model", [ECHO, LIST, MAYBE, COUNTS], ids=range(4))
def test_they_are_described_as_in_onnx_runtime(model):
    ours, theirs = package.InferenceSession(model), onnxruntime.InferenceSession(model)
    for side in ("get_inputs", "get_outputs"):
        for a, b in zip(getattr(ours, side)(), getattr(theirs, side)(), strict=True):
            assert (a.name, a.type) == (b.name, b.type)
            assert a.shape == b.shape or side == "get_outputs"


@pytest.mark.parametrize(
    "given",
    [
        ["a", "é\0b", ""],
        np.array(["a", "€😀"]),
        np.array(["a", "b", "c"], object)[::-2],
        np.array([1, None, 2.5], object),
        np.array([], object),
    ],
    ids=["list", "unicode", "view", "objects", "empty"],
)
def test_forms_of_strings(given):
    wanted = np.array([str(each) for each in given], object)
    assert_same(run(ECHO, {"x": given}), [wanted])


def test_bytes_are_utf_8():
    assert run(ECHO, {"x": np.array(["é".encode()])})[0].tolist() == ["é"]


@pytest.mark.parametrize(
    "shapes", [[(2,), (0,), (5,)], [(2, 3), (1, 1)], [(), ()], [(2,), (), (1, 2)]], ids=str
)
@pytest.mark.parametrize("at", [0, -1])
def test_sequences(shapes, at):
    given = [np.random.default_rng(0).random(shape, np.float32) for shape in shapes]
    given = list(map(np.asarray, given))
    rest, taken = run(LIST, {"x": given, "at": np.array(at)})
    assert_same(taken, given.pop(at), 0)
    assert_same(rest, given, 0)


def test_a_sequence_of_strings():
    model = parse("(seq(string[?]) x) => (string[?] y) { y = ConcatFromSequence<axis = 0>(x) }")
    assert run(model, {"x": [["a", "é"], [], ["bc"]]})[0].tolist() == ["a", "é", "bc"]


def test_optionals():
    words = np.array(["a", "b"], object)
    assert_same(run(MAYBE, {"x": words}), [np.array(True), words])
    for feed in ({"x": None}, {}):
        assert_same(run(MAYBE, feed), [np.array(False), None])


def test_maps():
    check(COUNTS, {"x": {"é": 2.0, "other": 1.0}})
    assert run(COUNTS, {"x": {}}) == [[{"first": 0, "second": 0}]]


def test_bindings_and_pickles():
    session = pickle.loads(pickle.dumps(package.InferenceSession(ECHO)))
    binding = session.io_binding()
    binding.bind_cpu_input("x", ["é"])
    binding.bind_output("y")
    session.run_with_iobinding(binding)
    assert binding.copy_outputs_to_cpu()[0].tolist() == ["é"]
    value = package.OrtValue.ortvalue_from_numpy(np.array(["a"], object))
    (result,) = session.run_with_ort_values(None, {"x": value})
    assert (result.data_type(), result.numpy().tolist()) == ("tensor(string)", ["a"])


@pytest.mark.parametrize(
    ("model", "feed", "message"),
    [
        (ECHO, {}, 'input "x" is missing'),
        (ECHO, {"x": np.zeros(2)}, "should hold strings, but holds float64"),
        (ECHO, {"x": ["\ud800"]}, "not Unicode"),
        (ECHO, {"x": [["a"]]}, r"should be i64\[n\], but is i64\[1, 1\]"),
        (ECHO, {"x#ends": [1]}, "no input 'x#ends'"),
        (LIST, {"x": np.zeros(2), "at": 0}, r"should be seq\(tensor\(float\)\)"),
        (LIST, {"x": [np.zeros(2)], "at": 0}, "should hold float32"),
        (LIST, {"x": [], "at": 0}, "the sequence is empty"),
        (COUNTS, {"x": {"a": "b"}}, "cannot be read"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_values(model, feed, message):
    with pytest.raises(package.InvalidError, match=message):
        run(model, feed)


@pytest.mark.parametrize("dtype", ["<U3", ">U3", "S5"])
def test_the_command_reads_and_writes_numpy_strings(rlx, dtype):
    words = np.array([["a", "é\n"], ["", "€b"]])
    saved = np.char.encode(words) if dtype == "S5" else words
    np.save(rlx.folder / "x.npy", np.asfortranarray(saved.astype(dtype)))
    model = onnx.load_from_string(parse("(string[2, n] x) => (string[2, n] y) { y = Identity(x) }"))
    printed = rlx.call("run", model, "x.npy").stdout
    assert printed == 'y: string[2, 2] = ["a", "é\\n", "", "€b"]\n'
    rlx.call("run", model, "x=x.npy", "-o", ".")
    np.testing.assert_array_equal(np.load(rlx.folder / "output_0.npy"), words)
    assert "x: string[2, n]" in rlx.call("inspect", model).stdout
    rlx.call("diff", model, "x.npy", "--expect", "output_0.npy")
    rlx.call("bench", model, "--seconds", "0.01")

    np.save(rlx.folder / "x.npy", words.astype(object))
    assert "astype(str)" in rlx.call("run", model, "x.npy", status=1).stderr


def test_the_command_reads_and_writes_maps(rlx):
    given = onnx.helper.make_map(
        "x",
        onnx.TensorProto.STRING,
        ["é".encode()],
        numpy_helper.from_list([np.array(2.5, np.float32)]),
    )
    (rlx.folder / "x.pb").write_bytes(given.SerializeToString())
    model = onnx.load_from_string(COUNTS)
    assert '{"first": 0, "second": 2.5}' in rlx.call("run", model, "x.pb").stdout
    assert "use --format pb" in rlx.call("run", model, "x.pb", "-o", ".", status=1).stderr
    rlx.call("run", model, "x.pb", "-o", ".", "--format", "pb")
    (found,) = onnx.SequenceProto.FromString((rlx.folder / "output_0.pb").read_bytes()).map_values
    assert numpy_helper.to_dict(found) == {b"first": 0, b"second": 2.5}
