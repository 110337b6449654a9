"""Trains ordinary tabular models on made-up data, and converts them with default options."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest import mock

import lightgbm
import numpy as np
import onnx
import onnxmltools
import pandas as pd
import skl2onnx
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import (
    compose,
    ensemble,
    feature_extraction,
    impute,
    linear_model,
    naive_bayes,
    neighbors,
    pipeline,
    preprocessing,
    svm,
)

FEATURES, CATEGORIES, TRAINED_ROWS = 20, 12, 1000
NAMES = np.array(["iris", "rose", "tülip"])


@dataclass
class Model:
    proto: onnx.ModelProto
    estimator: Any
    # Rows that it was not trained on, as the estimator takes them and as the ONNX model does.
    rows: Any
    feed: dict[str, Any]


@cache
def provide_english_locale() -> object:
    """ONNX Runtime's StringNormalizer needs en_US.UTF-8, whose letters are those of C.UTF-8."""
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "en_US.UTF-8").symlink_to("/usr/lib/locale/C.utf8")
    os.environ["LOCPATH"] = f"{folder.name}:/usr/lib/locale"
    return folder


def table(count: int, *, gaps: bool = False) -> tuple[Any, Any, Any]:
    """Features, of which the first is a category; one of three classes; and a number."""
    random = np.random.default_rng(0)
    x = random.standard_normal((count, FEATURES), np.float32)
    x[:, 0] = random.integers(0, CATEGORIES, count)
    number = np.sin(x[:, 0] * 5) + x[:, 1] * x[:, 2] + x[:, 3:].sum(1) / 4
    number += random.standard_normal(count) / 3
    if gaps:
        x[random.random(x.shape) < 0.1] = np.nan
    return x, np.digitize(number, [-0.6, 0.6]), number


def fitted(estimator: Any, x: Any, y: Any, rows: int, **options: Any) -> Any:
    estimator.set_params(**dict.fromkeys({"random_state"} & estimator.get_params().keys(), 0))
    return estimator.fit(x[:-rows], y[:-rows], **options)


def target(kind: str, classes: Any, number: Any) -> Any:
    return {"binary": classes // 2, "classes": classes, "names": NAMES[classes]}.get(kind, number)


@contextlib.contextmanager
def booleans_as_integers() -> Iterator[None]:
    """skl2onnx 1.20 mixes them in one attribute of a histogram forest, which protobuf refuses."""
    original = onnx.helper.make_attribute

    def make(key: str, value: Any, *args: Any, **keywords: Any) -> onnx.AttributeProto:
        plain = list(map(int, value)) if key == "nodes_missing_value_tracks_true" else value
        return original(key, plain, *args, **keywords)

    with mock.patch("onnx.helper.make_attribute", make):
        yield


def scikit(estimator: Any, kind: str, rows: int, trained: int = TRAINED_ROWS) -> Model:
    x, *targets = table(trained + rows, gaps="Hist" in type(estimator).__name__)
    fitted(estimator, x, target(kind, *targets), rows)
    # The converter asks for this with an isolation forest.
    opset = {"": 18, "ai.onnx.ml": 3} if kind == "outliers" else None
    with booleans_as_integers():
        proto = skl2onnx.to_onnx(estimator, x[:1], target_opset=opset)
    return Model(proto, estimator, x[-rows:], {"X": x[-rows:]})


def light(kind: str, rows: int, *, plain: bool = False, trained: int = 4000, **sizes: Any) -> Model:
    x, *targets = table(trained + rows, gaps=not plain)
    make = lightgbm.LGBMRegressor if kind == "number" else lightgbm.LGBMClassifier
    estimator = make(verbose=-1, n_jobs=1, **sizes)
    categories = "auto" if plain else [0]
    fitted(estimator, x, target(kind, *targets), rows, categorical_feature=categories)
    types = [("X", FloatTensorType([None, FEATURES]))]
    proto = onnxmltools.convert_lightgbm(estimator, initial_types=types)
    return Model(proto, estimator, x[-rows:], {"X": x[-rows:]})


def extreme(kind: str, rows: int) -> Model:
    x, *targets = table(TRAINED_ROWS + rows, gaps=True)
    make = xgboost.XGBRegressor if kind == "number" else xgboost.XGBClassifier
    kinds = ["c"] + ["q"] * (FEATURES - 1)
    estimator = make(n_jobs=1, enable_categorical=True, feature_types=kinds)
    fitted(estimator, x, target(kind, *targets), rows)
    types = [("X", FloatTensorType([None, FEATURES]))]
    proto = onnxmltools.convert_xgboost(estimator, initial_types=types)
    return Model(proto, estimator, x[-rows:], {"X": x[-rows:]})


def sentences(classes: Any) -> Any:
    """Each class favours other words."""
    random = np.random.default_rng(1)
    letters = random.choice([*"abcdefgHiklmnorstu"], (3000, 6))
    words = np.array(list(map("".join, letters)), object)
    words[100::100] += "ÉS"
    drawn = (random.zipf(1.3, (len(classes), 30)) + 7 * classes[:, None]) % len(words)
    return np.array([", ".join(words[row[: 5 + row.sum() % 26]]) + "." for row in drawn], object)


def columns(rows: int) -> Model:
    x, classes, _ = table(TRAINED_ROWS + rows, gaps=True)
    frame = pd.DataFrame({"age": x[:, 1], "fare": x[:, 3], "seats": np.arange(len(x)) % 5})
    frame["town"] = pd.Series([f"Tōwn {value:.0f}" for value in x[:, 0]], dtype=object)
    frame["size"] = pd.Series(np.array(["small", "large"])[(x[:, 4] > 0) * 1], dtype=object)
    frame["note"] = pd.Series(sentences(classes), dtype=object)
    numbers = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    steps = compose.make_column_transformer(
        (numbers, ["age", "fare"]),
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["town", "seats"]),
        (preprocessing.OrdinalEncoder(), ["size"]),
        (feature_extraction.text.CountVectorizer(max_features=200), "note"),
    )
    estimator = pipeline.make_pipeline(steps, linear_model.LogisticRegression(max_iter=500))
    fitted(estimator, frame, NAMES[classes], rows)
    feed = {name: frame[[name]][-rows:].to_numpy() for name in frame}
    return Model(skl2onnx.to_onnx(estimator, frame[:1]), estimator, frame[-rows:], feed)


def text(rows: int, **options: Any) -> Model:
    classes = table(TRAINED_ROWS + rows)[1]
    x = sentences(classes)
    words = feature_extraction.text.TfidfVectorizer(**options)
    estimator = fitted(
        pipeline.make_pipeline(words, linear_model.LogisticRegression()), x, classes, rows
    )
    return Model(skl2onnx.to_onnx(estimator, x[:1]), estimator, x[-rows:], {"X": x[-rows:]})


# Each takes the number of rows to make.
MODELS: dict[str, Callable[[int], Model]] = {
    "lightgbm_binary": partial(light, "binary"),
    "lightgbm_classes": partial(light, "classes"),
    "lightgbm_regressor": partial(light, "number"),
    "xgboost_binary": partial(extreme, "binary"),
    "xgboost_classes": partial(extreme, "classes"),
    "xgboost_regressor": partial(extreme, "number"),
    "random_forest": partial(scikit, ensemble.RandomForestClassifier(), "names"),
    "random_forest_binary": partial(scikit, ensemble.RandomForestClassifier(), "binary"),
    "extra_trees": partial(scikit, ensemble.ExtraTreesRegressor(), "number"),
    "isolation_forest": partial(scikit, ensemble.IsolationForest(), "outliers"),
    "histogram_classifier": partial(scikit, ensemble.HistGradientBoostingClassifier(), "classes"),
    "histogram_regressor": partial(scikit, ensemble.HistGradientBoostingRegressor(), "number"),
    "gradient_boosting": partial(scikit, ensemble.GradientBoostingClassifier(), "binary"),
    "logistic": partial(scikit, linear_model.LogisticRegression(), "names"),
    "ridge": partial(scikit, linear_model.Ridge(), "number"),
    "linear_svc": partial(scikit, svm.LinearSVC(), "binary"),
    "svc": partial(scikit, svm.SVC(probability=True), "classes"),
    "svr": partial(scikit, svm.SVR(), "number"),
    "gaussian_bayes": partial(scikit, naive_bayes.GaussianNB(), "classes"),
    "bernoulli_bayes": partial(scikit, naive_bayes.BernoulliNB(), "classes"),
    "neighbours": partial(scikit, neighbors.KNeighborsClassifier(), "classes"),
    "neighbours_regressor": partial(scikit, neighbors.KNeighborsRegressor(), "number"),
    "columns": columns,
    "tfidf": text,
    "tfidf_pairs": partial(text, ngram_range=(1, 2), stop_words="english"),
}
