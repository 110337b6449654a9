"""The ops on strings, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto
from values import check, one_node, parse, run

import rlx
from tabular_models import provide_english_locale

provide_english_locale()


def strings(values):
    return np.array(values, object)


TEXTS = strings([["İst  ẞ-so, ǅ x_1 ", ""], ["a;b c;;€€ 😀😀d", "   "]])
WORDS = strings([["b", "", "é"], ["a", "zz", "b"]])


@pytest.mark.parametrize("mark", [0, 1])
@pytest.mark.parametrize(
    "how",
    [
        {"tokenexp": "."},
        {"separators": [""]},
        {"tokenexp": "[a-zA-Z0-9_]+"},
        {"tokenexp": r"\w+", "mincharnum": 2},
        {"tokenexp": r"\b\pL\pL+|€|€€"},
        {"tokenexp": "[^ ]*", "mincharnum": 3},
        {"tokenexp": "nowhere"},
        {"separators": [";", " +"]},
        {"separators": [" ", "[,-]"], "mincharnum": 2},
    ],
    ids=str,
)
def test_tokenizer(how, mark):
    options = {"mincharnum": 1, "mark": mark, "pad_value": "#"} | how
    check(*one_node("com.microsoft.Tokenizer", TEXTS, **options))


@pytest.mark.parametrize("action", ["NONE", "LOWER", "UPPER"])
@pytest.mark.parametrize(
    "stops", [{}, {"stopwords": ["É", "k"]}, {"stopwords": ["É"], "is_case_sensitive": 1}]
)
def test_normalizer(action, stops):
    words = strings(["é", "É", "İıſßȺ", "\u212a", "Σς𐐀 ", ""])
    check(*one_node("StringNormalizer", words, case_change_action=action, **stops))


@pytest.mark.parametrize(
    "options", [{}, {"maxsplit": 1}, {"delimiter": ";"}, {"delimiter": "€€", "maxsplit": 0}]
)
def test_split(options):
    check(*one_node("StringSplit", TEXTS, outputs=2, **options))


def test_any_white_space_splits():
    assert run(*one_node("StringSplit", ["a\tb\n"], outputs=2))[0].tolist() == [["a", "b"]]


NUMBERS = strings([" 1.5x", "-3", "1e3"])
CASES = [
    one_node("StringConcat", WORDS, strings([["€"], [""]])),
    one_node("Equal", WORDS, strings(["b", "zz", "e"])),
    one_node("RegexFullMatch", WORDS, pattern=r"\pL?"),
    one_node("Cast", np.float32([0.1, 1e20, np.nan, -np.inf, 3]), to=TensorProto.STRING),
    one_node("Cast", np.uint64([[2**64 - 1]]), to=TensorProto.STRING),
    one_node("Cast", [-(2**63)], to=TensorProto.STRING),
    one_node("Cast", [True], to=TensorProto.STRING),
    one_node("Cast", strings([*NUMBERS, "INF", "nan"]), to=TensorProto.FLOAT),
    one_node("Cast", NUMBERS, to=TensorProto.INT32),
    one_node("CastLike", [1.5], WORDS),
    one_node("Concat", WORDS, TEXTS, WORDS, axis=1),
    one_node("Where", [[True], [False]], WORDS, strings("other")),
    one_node("Gather", WORDS, [2, -3], axis=1),
    one_node("Transpose", WORDS),
    one_node("Shape", WORDS),
    one_node("Compress", WORDS, [False, True, True]),
    one_node("ScatterElements", WORDS, [[1, 0]], strings([["new", "ü"]])),
    one_node("SplitToSequence", WORDS, axis=1),
    one_node("SequenceConstruct", WORDS, strings("alone"), TEXTS),
    one_node("Identity", strings([]).reshape(0, 2)),
]


@pytest.mark.parametrize("number", range(len(CASES)))
def test_one_node(number):
    check(*CASES[number])


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
@pytest.mark.parametrize(("shortest", "longest", "skips"), [(1, 1, 0), (1, 3, 0), (2, 3, 2)])
def test_n_grams(shortest, longest, skips, mode):
    pool = [*"ab", *"ab", *"ca", *"bb", *"abc", *"cab"]
    text = strings(np.random.default_rng(0).choice([*"abcx"], (5, 30)).tolist())
    options = {"min_gram_length": shortest, "max_gram_length": longest, "max_skip_count": skips}
    options |= {"ngram_counts": [0, 2, 8], "ngram_indexes": range(7), "mode": mode}
    weights = np.linspace(0.5, 2, 7).tolist()
    check(*one_node("TfIdfVectorizer", text, pool_strings=pool, weights=weights, **options))


def test_strings_in_branches_and_loops():
    model = parse("""(string[n] x, bool twice, int64 trips) => (string[n] y, seq(string[n]) all)
    <string[1] mark = {"!"}, bool yes = {1}> {
      chosen = If(twice) <then_branch = a () => (string[n] both) { both = StringConcat(x, x) },
                          else_branch = b () => (string[n] same) { same = Identity(x) }>
      y = Loop(trips, yes, chosen) <body = trip (int64 i, bool go, string[n] old)
          => (bool again, string[n] new) {
        again = Identity(go)
        new = StringConcat(old, mark)
      }>
      first = SequenceConstruct(x)
      all = Loop(trips, yes, first) <body = trip (int64 i, bool go, seq(string[n]) list)
          => (bool again, seq(string[n]) longer) {
        again = Identity(go)
        longer = SequenceInsert(list, y)
      }>
    }""")
    for twice, trips in [(True, 3), (False, 0)]:
        check(model, {"x": WORDS[0], "twice": np.array(twice), "trips": np.array(trips)})


@pytest.mark.parametrize(
    ("case", "error", "message"),
    [
        (one_node("Cast", WORDS, to=TensorProto.FLOAT), rlx.InvalidError, "is not a number"),
        (one_node("RegexFullMatch", WORDS, pattern="(?=a)"), rlx.InvalidError, "pattern .* wrong"),
        (one_node("Concat", WORDS[0], [1], axis=0), rlx.InvalidError, "strings in input 1"),
        (one_node("StringConcat", WORDS, [1]), rlx.InvalidError, "strings as input 1"),
        (one_node("Add", WORDS, WORDS), rlx.UnsupportedError, "strings are not supported here"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_errors(case, error, message):
    with pytest.raises(error, match=message):
        run(*case)
