"""The ops of ai.onnx.ml but for trees, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import numpy_helper
from values import check, one_node, run

import rlx

RANDOM = np.random.default_rng(0)
TRANSFORMS = ["NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"]
WORDS = np.array([["b", "", "é"], ["a", "zz", "b"]], object)
GAPS = np.float32([[np.nan, 1, -4], [0, 0, 0], [-1, -2, np.nan]])


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def listed(count):
    return floats(count).tolist()


def ml(op, *inputs, **attributes):
    return one_node(f"ai.onnx.ml.{op}", *inputs, **attributes)


SPARSE = RANDOM.integers(-(2**62), 2**62, 5000)
CASES = [
    ml("ArrayFeatureExtractor", floats(2, 3, 4), [[3], [0]]),
    ml("ArrayFeatureExtractor", WORDS[0], [2, 2, 0]),
    ml("Binarizer", floats(3, 4), threshold=0.3),
    ml("CategoryMapper", WORDS, cats_strings=["a", "é", "a"], cats_int64s=[1, 2, 3]),
    ml("CategoryMapper", [2, 5], cats_strings=["a", "é"], cats_int64s=[1, 2], default_string="?"),
    ml("FeatureVectorizer", floats(2, 3), floats(2, 2), inputdimensions=[2, 4]),
    ml("Imputer", GAPS, imputed_value_floats=listed(3), replaced_value_float=np.nan),
    ml("Imputer", GAPS, imputed_value_floats=[9.0]),
    ml("Imputer", [[1, -1]], imputed_value_int64s=[5, 6], replaced_value_int64=-1),
    ml("LabelEncoder", WORDS, version=1, classes_strings=["é", "b"]),
    ml("LabelEncoder", [1, 7], version=1, classes_strings=["é", "b"]),
    ml("LabelEncoder", WORDS, keys_strings=["b", ""], values_strings=["x", "yy"]),
    ml("LabelEncoder", GAPS, keys_floats=[np.nan, 1, 1, -0.0], values_int64s=[1, 2, 3, 4]),
    ml("LabelEncoder", GAPS, version=4, keys_floats=[np.nan, -4], values_floats=[1.0, 2.0]),
    ml("LabelEncoder", [-1, 0, 3, 256, 2**40], keys_int64s=[3, 0], values_floats=[1.0, 2.0]),
    ml("LabelEncoder", [*SPARSE, 0, -1], keys_int64s=SPARSE[::2], values_int64s=SPARSE[1::2]),
    ml(
        "LabelEncoder",
        [0.1, 0.2],
        version=4,
        keys_tensor=numpy_helper.from_array(np.array([0.1])),
        values_tensor=numpy_helper.from_array(np.array(["x"], object)),
        default_tensor=numpy_helper.from_array(np.array(["none"], object)),
    ),
    *(ml("Normalizer", GAPS, norm=norm) for norm in ("MAX", "L1", "L2")),
    ml("Normalizer", [3, 4], norm="L2"),
    ml("OneHotEncoder", WORDS, cats_strings=["a", "b", "a"]),
    ml("OneHotEncoder", np.float32([1.5, -2, 9]), cats_int64s=[-2, 1]),
    ml("Scaler", floats(2, 3), offset=listed(3), scale=listed(3)),
    ml("Scaler", [[1, 2]], offset=[0.5], scale=[3.0]),
    ml("ZipMap", floats(3, 2), classlabels_int64s=[9, -1]),
    ml("ZipMap", floats(2), classlabels_strings=["é", ""]),
    ml("DictVectorizer", {"b": 1.5, "x": 2.0}, string_vocabulary=["a", "b", "c", "b"]),
    ml("CastMap", {5: 1.5, 1: -2.0}, cast_to="TO_INT64", map_form="DENSE", max_map=1),
    ml("CastMap", {5: 1.5, 9: 3.0}, cast_to="TO_FLOAT", map_form="SPARSE", max_map=7),
]


@pytest.mark.parametrize("number", range(len(CASES)))
def test_one_node(number):
    check(*CASES[number])


def test_maps_that_onnx_runtime_does_not_take_from_python():
    for case, wanted in [
        (ml("DictVectorizer", {"b": 3}, string_vocabulary=["a", "b"]), [0, 3]),
        (ml("DictVectorizer", {5: "é", 1: "x"}, int64_vocabulary=[1, 2, 5]), ["x", "", "é"]),
        (ml("CastMap", {5: "1.5", 1: "2"}), [2, 1.5]),
        (ml("CastMap", {1: "a"}, cast_to="TO_STRING", map_form="SPARSE", max_map=2), ["0.f", "a"]),
    ]:
        assert run(*case)[0].tolist() == [wanted]


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("count", [1, 2, 3])
def test_linear_models(count, transform):
    fields = {"coefficients": listed(4 * count), "intercepts": listed(count)}
    fields["post_transform"] = transform
    labels = [7, 3, 9][: max(count, 2)]
    check(*ml("LinearClassifier", floats(9, 4), outputs=2, classlabels_ints=labels, **fields))
    check(*ml("LinearRegressor", floats(9, 4), targets=count, **fields))


def machine(kernel, vectors, weights):
    fields = {"kernel_type": kernel, "kernel_params": [0.3, 0.5, 3.0]}
    return fields | {"support_vectors": listed(4 * vectors), "coefficients": listed(weights)}


@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
def test_support_vector_regressors(kernel):
    fields = machine(kernel, 5, 5) | {"n_supports": 5, "rho": [0.1]}
    check(*ml("SVMRegressor", floats(9, 4), one_class=int(kernel == "RBF"), **fields))


@pytest.mark.parametrize("has_probabilities", [False, True])
@pytest.mark.parametrize(("classes", "transform"), [(2, "NONE"), (2, "LOGISTIC"), (5, "NONE")])
def test_support_vector_classifiers(classes, transform, has_probabilities):
    pairs = classes * (classes - 1) // 2
    fields = machine("RBF", 3 * classes, 3 * classes * (classes - 1))
    fields |= {"vectors_per_class": [2, 4] + [3] * (classes - 2), "rho": listed(pairs)}
    if has_probabilities:
        fields |= {"prob_a": listed(pairs), "prob_b": listed(pairs)}
    fields |= {"classlabels_strings": [*"vwxyz"][:classes], "post_transform": transform}
    check(*ml("SVMClassifier", floats(40, 4), outputs=2, **fields))


def test_machines_without_vectors():
    fields = {"kernel_params": [0.0] * 3, "rho": [0.1]}
    check(*ml("SVMRegressor", floats(9, 4), coefficients=listed(4), **fields))
    fields |= {"coefficients": listed(12), "classlabels_ints": [4, 5, 6]}
    check(*ml("SVMClassifier", floats(9, 4), outputs=2, **fields))


def test_near_points_far_from_the_origin():
    fields = {"kernel_type": "RBF", "kernel_params": [1.0, 0.0, 0.0], "rho": [0.0]}
    fields |= {"support_vectors": [5000.0, 7000.0], "coefficients": [1.0], "n_supports": 1}
    check(*ml("SVMRegressor", floats(9, 2) + np.float32([5000, 7000]), **fields))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (ml("OneHotEncoder", WORDS, cats_strings=["a"], zeros=0), "a category is unknown"),
        (ml("ArrayFeatureExtractor", floats(2), [2]), "out of range"),
        (ml("LabelEncoder", WORDS, keys_int64s=[1], values_int64s=[1]), "holds strings"),
        (ml("LabelEncoder", [1], keys_int64s=[1], values_int64s=[1, 2]), "1 keys, but 2 values"),
        (ml("LinearRegressor", floats(1, 3), coefficients=listed(4)), "count of features"),
        (ml("Scaler", floats(1, 3), offset=listed(2), scale=listed(2)), "one for each feature"),
        (ml("ZipMap", floats(1, 3), classlabels_int64s=[1]), "a column for each label"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_errors(case, message):
    with pytest.raises(rlx.InvalidError, match=f"only.*{message}"):
        run(*case)
