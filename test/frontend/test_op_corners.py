"""Values that the spec fixes but its tests leave out, and the messages of misused ops."""

import numpy as np
import pytest
from small_models import assert_same, floats, ints, model

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ('round_mode="up"', [2**-127, 1, 2, 2, 2**127, 2**127, NAN]),
        ('round_mode="down"', [2**-127, 1, 1, 1, 2**127, 2**127, NAN]),
        ('round_mode="nearest"', [2**-127, 1, 1, 2, 2**127, 2**127, NAN]),
        ('round_mode="nearest", saturate=0', [NAN, 1, 1, 2, NAN, NAN, NAN]),
    ],
)
def test_cast_to_powers_of_two(engine, options, expected):
    graph = model("float[7] x", f"t = Cast<to=24, {options}>(x) y = Cast<to=1>(t)", opset=25)
    [y] = engine.run(graph, x=floats([0, 1, 1.25, 1.5, 3e38, INF, NAN]))
    np.testing.assert_array_equal(y, floats(expected))


@pytest.mark.parametrize("to", [17, 18, 19, 20])
def test_is_nan_on_8_bit_floats(engine, to):
    graph = model("float[3] x", f"t = Cast<to={to}>(x) y = IsNaN(t)", opset=21)
    assert engine.run(graph, x=floats([-0.0, NAN, INF]))[0].tolist() == [False, True, False]


def test_nan_sorts_highest_and_counts_once(engine):
    graph = model("float[n] x", "top, at = TopK(x, k) y, , , n = Unique(x)", "at y n", k=ints([3]))
    at, y, counts = engine.run(graph, x=floats([1, NAN, INF, NAN, 1]))
    assert_same(at, ints([1, 3, 2]))
    assert_same(y, floats([1, INF, NAN]))
    assert_same(counts, ints([2, 1, 2]))


def test_selections_from_nothing(engine):
    body = "y, first, inverse, counts = Unique(x) at = NonZero(x)"
    results = engine.run(model("float[n] x", body, "y inverse counts at"), x=floats([]))
    assert [result.shape for result in results] == [(0,), (0,), (0,), (1, 0)]


def test_non_zero_of_a_scalar(engine):
    assert engine.run(model("float x", "y = NonZero(x)"), x=floats(3))[0].shape == (0, 1)


def test_scatter_refuses_a_tuple_with_any_index_out_of_range(engine):
    at, values = ints([[0, 2], [-3, 0], [1, -1]]), floats([7, 8, 9])
    graph = model("float[2,2] x", "y = ScatterND(x, at, values)", at=at, values=values)
    assert "out of range" in engine.error(graph, x=floats([[0, 0], [0, 0]]))


def test_old_batch_norm_trains_when_its_outputs_ask(engine):
    body = "y, mean, var, m, v = BatchNormalization<momentum=0.5>(x, one, zero, zero, one)"
    graph = model("float[2,1] x", body, "y mean var m v", 9, one=floats([1]), zero=floats([0]))
    results = engine.run(graph, x=floats([[0], [4]]))
    for actual, expected in zip(results, [[[-1], [1]], [1], [2.5], [2], [4]], strict=True):
        assert_same(actual, floats(expected))


@pytest.mark.parametrize(("mode", "expected"), [("IDF", [0, 0.5, 2]), ("TFIDF", [0, 1, 6])])
def test_weighted_n_grams(engine, mode, expected):
    body = f"""y = TfIdfVectorizer<mode="{mode}", min_gram_length=1, max_gram_length=2,
        max_skip_count=2, pool_int64s=[9, 1, 1, 0], ngram_counts=[0, 2], ngram_indexes=[0, 1, 2],
        weights=[4.0, 0.5, 2.0]>(x)"""
    assert_same(engine.run(model("int64[n] x", body), x=ints([1, 0, 1, 0]))[0], floats(expected))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('y = Einsum<equation="ij,jk->ik">(x)', "2 terms for 1 inputs"),
        ('y = Einsum<equation="ijk">(x)', "'ijk' does not fit the shape"),
        ('y = Einsum<equation="i.j">(x)', "at most one ellipsis"),
        ('y = Einsum<equation="ij->k">(x)', "label 'k'"),
        ('y = Einsum<equation="ii">(x)', "[2, 3]"),
        ("y = Det(x)", "not square"),
        ("y, at = TopK(x, four)", "k exceeds"),
        ("y = CumSum(x, four)", "axis is out of range"),
        ("y = BitCast<to=7>(x)", "differ in width"),
        ("y = QuantizeLinear<block_size=2>(x, x)", "expected 2 blocks on axis 1"),
    ],
)
def test_misuse_is_named(engine, body, message):
    graph = model("float[2,3] x, int64[1] four", body, opset=26)
    assert message in engine.error(graph, x=np.ones((2, 3), np.float32), four=ints([4]))


def test_gemm_takes_a_vector_for_a_row(engine):
    graph = model("float[2] x", "y = Gemm(x, w)", w=floats([[1, 2, 3], [4, 5, 6]]))
    assert_same(engine.run(graph, x=floats([1, 1]))[0], floats([[5, 7, 9]]))


def test_einsum_multiplies_the_vector_first(rlx):
    graph = model(
        "float[4,5] a, float[5,6] b, float[6] v", 'y = Einsum<equation="ij,jk,k">(a, b, v)'
    )
    a, b, v = floats(range(20)).reshape(4, 5), floats(range(30)).reshape(5, 6), floats(range(6))
    assert_same(rlx.run(graph, a=a, b=b, v=v)[0], a @ b @ v)
    assert "4x6xf32" not in rlx.call("convert", graph).stdout


@pytest.mark.parametrize("mode", ["edge", "reflect", "wrap"])
def test_an_empty_axis_may_be_cropped_as_far_as_it_is_padded(engine, mode):
    graph = model("float[n,4] x", f'y = Pad<mode="{mode}">(x, p)', opset=19, p=ints([-1, 0, 1, 0]))
    assert engine.run(graph, x=np.zeros((0, 4), np.float32))[0].shape == (0, 4)


def test_a_pad_with_nothing_to_repeat_compiles_where_the_result_may_be_empty(engine):
    graph = model("float[n,1] x", 'y = Pad<mode="wrap">(x, p)', opset=19, p=ints([0, -1, 0, 2]))
    assert engine.run(graph, x=np.zeros((0, 1), np.float32))[0].shape == (0, 2)
    assert "no elements to repeat" in engine.error(graph, x=floats([[1]]))
