"""Trained models, against ONNX Runtime and against the libraries that trained them."""

import numpy as np
import onnxruntime
import pytest
from values import assert_same

import rlx
from round_trip import through_all_forms
from tabular_models import MODELS, provide_english_locale

provide_english_locale()
onnxruntime.set_default_logger_severity(3)
# They do not fill the last block of rows.
ROWS = 203
SCORES = ("predict_proba", "decision_function", "predict")


def as_matrix(scores):
    if isinstance(scores, list):
        return np.array([list(each.values()) for each in scores])
    return scores.reshape(len(scores), -1)


def on_thresholds(model):
    """Its rows, with many features exactly on a split, or just beside it."""
    rows, random = model.feed["X"].copy(), np.random.default_rng(0)
    for node in model.proto.graph.node:
        found = {each.name: each for each in node.attribute}
        if "nodes_values" in found:
            features, values = found["nodes_featureids"].ints, found["nodes_values"].floats
            for split in random.integers(0, len(values), 2000 // len(model.proto.graph.node) + 1):
                value = np.float32(values[split])
                beside = np.nextafter(value, np.float32(random.choice([-9e9, value, value, 9e9])))
                rows[random.integers(len(rows)), features[split]] = beside
    return {"X": rows}


@pytest.mark.parametrize("name", MODELS)
def test_it_gives_the_same_results(name):
    model = MODELS[name](ROWS)
    source = model.proto.SerializeToString()
    # With more threads, the order of its sums changes, and so which of two tied classes wins.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    ours, theirs = rlx.InferenceSession(source), onnxruntime.InferenceSession(source, options)
    for side in ("get_inputs", "get_outputs"):
        ports = ([(p.name, p.type) for p in getattr(each, side)()] for each in (ours, theirs))
        assert next(ports) == next(ports)
    feeds = [{key: value[:count] for key, value in model.feed.items()} for count in (1, 5, ROWS)]
    if b"TreeEnsemble" in source:
        feeds.insert(0, on_thresholds(model))
    for feed in feeds:
        found, wanted = ours.run(None, feed), theirs.run(None, feed)
        # There ONNX Runtime's own sum is up to 2e-5 from scikit-learn's.
        assert_same(found, wanted, 3e-5 if name == "svr" else 1e-5)

    estimator = model.estimator
    method = next(filter(None, (getattr(estimator, m, None) for m in SCORES)))
    own = as_matrix(method(model.rows))
    agrees = (abs(as_matrix(wanted[-1]) - own) < 5e-6).all(1)
    assert (abs(as_matrix(found[-1]) - own)[agrees] < 1e-5).all()
    assert agrees.mean() > 0.5

    if name in ("lightgbm_classes", "random_forest", "columns"):
        saved = rlx.InferenceSession(through_all_forms(rlx.Graph.load(source)))
        assert_same(saved.run(None, model.feed), found, tolerance=0)
