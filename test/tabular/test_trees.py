"""The three ops for trees, on random ensembles and on malformed ones."""

import itertools

import numpy as np
import pytest
from onnx import numpy_helper
from values import assert_same, check, one_node, run

import rlx

MODES = [f"BRANCH_{mode}" for mode in ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]]
# Few enough for rows to hit each.
NUMBERS = [-np.inf, -31, -1, -1e-45, -0.0, 0, 0.1, 1, 2, 29, 30, 2**24, np.inf]
REGRESSOR = "ai.onnx.ml.TreeEnsembleRegressor"
CLASSIFIER = "ai.onnx.ml.TreeEnsembleClassifier"


def pick(random, choices, size=None):
    return np.array(choices)[random.integers(0, len(choices), size)].tolist()


def random_trees(random, prefix, count, depth, targets, *, positive=False):
    nodes, leaves, one_target = [], [], random.random() < 0.5

    def grow(tree, numbers, level):
        number = next(numbers)
        row = [tree, number, 0, "LEAF", 0.0, 0, 0, 0]
        nodes.append(row)
        if level == 0 or random.random() < 0.1:
            for target in [targets[tree % len(targets)]] if one_target else targets:
                leaves.append([tree, number, target, random.uniform(positive - 1, 1) / count])
            return number
        test = [pick(random, range(4)), pick(random, MODES), pick(random, NUMBERS)]
        row[2:] = *test, *(grow(tree, numbers, level - 1) for _ in "tf"), pick(random, [0, 1])
        return number

    for tree in range(count):
        grow(tree, itertools.count(), depth)
    names = ["treeids", "nodeids", "featureids", "modes", "values", "truenodeids", "falsenodeids"]
    names = [f"nodes_{name}" for name in [*names, "missing_value_tracks_true"]]
    names += [f"{prefix}_{name}" for name in ["treeids", "nodeids", "ids", "weights"]]
    columns = [*zip(*nodes, strict=True), *zip(*leaves, strict=True)]
    return dict(zip(names, map(list, columns), strict=True))


def random_rows(random, dtype=np.float32):
    count = pick(random, [1, 3, 11, 12, 65, 600])
    return np.array(pick(random, [*NUMBERS, np.nan, -1.0000001, 0.5], (count, 4)), dtype)


@pytest.mark.parametrize("seed", range(24))
def test_regressors(seed):
    random = np.random.default_rng(seed)
    targets, depth = pick(random, [1, 2, 3, 11]), pick(random, [1, 4, 10])
    trees = random_trees(random, "target", pick(random, [1, 9, 22]), depth, range(targets))
    options = {"aggregate_function": ["SUM", "AVERAGE", "MIN", "MAX"][seed % 4]}
    options["post_transform"] = pick(random, ["NONE", "LOGISTIC", "SOFTMAX"])
    # ONNX Runtime leaves out the base of a target without leaves, and reads none for f64.
    if len(set(trees["target_ids"])) == targets and seed % 5:
        options["base_values"] = random.random(targets).tolist()
    rows = random_rows(random, np.float64 if seed % 5 == 0 else np.float32)
    check(*one_node(REGRESSOR, rows, n_targets=targets, **trees, **options))


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"])
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize(
    ("classes", "scored", "bases"),
    [(2, [0], 0), (2, [0], 1), (2, [0], 2), (2, [1], 0), (3, [0, 1, 2], 3), (4, [1, 3], 0)],
)
def test_classifiers(classes, scored, bases, positive, transform):
    random = np.random.default_rng([classes, bases, positive])
    trees = random_trees(random, "class", 6, 3, scored, positive=positive)
    options = {"post_transform": transform, "base_values": [0.1, 0.2, -0.1][:bases] or None}
    labels = ["a", "bé", "", "d"][:classes]
    options |= (
        {"classlabels_strings": labels} if bases else {"classlabels_int64s": [7, 3, 9, 1][:classes]}
    )
    check(*one_node(CLASSIFIER, random_rows(random), outputs=2, **trees, **options))


def stump(**changes):
    return {
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [0, 1, 2],
        "nodes_featureids": [0, 0, 0],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_values": [0.5, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        "target_treeids": [0, 0],
        "target_nodeids": [1, 2],
        "target_ids": [0, 0],
        "target_weights": [0.2, 0.7],
        "n_targets": 1,
    } | changes


SIDES = np.float32([[0], [1]])


def test_two_scored_classes_give_the_better_label():
    fields = {k.replace("target", "class"): v for k, v in stump(n_targets=None).items()}
    fields |= {"class_treeids": [0] * 4, "class_nodeids": [1, 1, 2, 2], "class_ids": [0, 1] * 2}
    fields |= {"class_weights": [0.8, 0.2, 0.3, 0.7], "classlabels_int64s": [7, 9]}
    assert run(*one_node(CLASSIFIER, SIDES, outputs=2, **fields))[0].tolist() == [7, 9]


def test_probit_integers_one_row_and_none():
    check(*one_node(REGRESSOR, SIDES, **stump(post_transform="PROBIT")))
    assert_same(run(*one_node(REGRESSOR, [[0], [5]], **stump())), [np.float32([[0.2], [0.7]])])
    assert_same(run(*one_node(REGRESSOR, SIDES[1], **stump())), [np.float32([[0.7]])])
    assert run(*one_node(REGRESSOR, SIDES[:0], **stump()))[0].shape == (0, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mode", MODES)
def test_thresholds_of_f64_are_exact(mode, dtype):
    near = np.float32(0.1)
    rows = np.array([0.1, near, np.nextafter(near, np.float32(0)), np.nextafter(0.1, 1)], dtype)
    fields = stump(nodes_values=None, nodes_modes=[mode, "LEAF", "LEAF"])
    fields["nodes_values_as_tensor"] = numpy_helper.from_array(np.array([0.1, 0, 0]))
    tests = [np.less_equal, np.less, np.greater_equal, np.greater, np.equal, np.not_equal]
    holds = tests[MODES.index(mode)](rows.astype(np.float64), 0.1)
    (found,) = run(*one_node(REGRESSOR, rows[:, None], **fields))
    assert_same(found.ravel(), np.float32(np.where(holds, 0.2, 0.7)), 0)


def test_nodes_in_another_order():
    fields = {k: v[::-1] if k.startswith("nodes") else v for k, v in stump().items()}
    assert_same(run(*one_node(REGRESSOR, SIDES, **fields)), [np.float32([[0.2], [0.7]])], 0)


def with_a_set(members, **changes):
    def tensor(values, dtype=np.float32):
        return numpy_helper.from_array(np.array(values, dtype))

    return {
        "version": 5,
        "n_targets": 2,
        "tree_roots": [0],
        "nodes_featureids": [0],
        "nodes_modes": tensor([6], np.uint8),
        "nodes_splits": tensor([0]),
        "membership_values": tensor([*members, np.nan]),
        "nodes_trueleafs": [1],
        "nodes_truenodeids": [0],
        "nodes_falseleafs": [1],
        "nodes_falsenodeids": [1],
        "leaf_targetids": [0, 1],
        "leaf_weights": tensor([1, 2]),
    } | changes


@pytest.mark.parametrize("missing", [0, 1])
def test_a_large_set(missing):
    members = np.float32([*range(-100, 400, 3), 0.25, 1e30, np.inf])
    rows = np.float32([*np.arange(-110, 410, 0.25), 1e30, np.inf, -np.inf, np.nan])
    fields = with_a_set(members, nodes_missing_value_tracks_true=[missing])
    (found,) = run(*one_node("ai.onnx.ml.TreeEnsemble", rows[:, None], **fields))
    holds = np.isin(rows, members) | np.isnan(rows) & bool(missing)
    assert_same(found, np.float32(np.where(holds[:, None], [1, 0], [0, 2])), 0)


def test_a_very_deep_tree():
    depth = 100_000
    fields = stump(
        nodes_treeids=[0] * (depth + 2),
        nodes_nodeids=[*range(3, depth + 3), 1, 2],
        nodes_featureids=[0] * (depth + 2),
        nodes_modes=["BRANCH_GT"] * depth + ["LEAF"] * 2,
        nodes_values=np.arange(depth + 2.0).tolist(),
        nodes_truenodeids=[*range(4, depth + 3), 1, 0, 0],
        nodes_falsenodeids=[2] * (depth + 2),
    )
    (found,) = run(*one_node(REGRESSOR, np.float32([[depth], [depth - 1]]), **fields))
    assert_same(found, np.float32([[0.2], [0.7]]), 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nodes_truenodeids": [0, 0, 0]}, "cycle: its node 0 leads back to 0"),
        ({"nodes_modes": [*MODES[:2], "LEAF"]}, "cycle: its node 1 leads back to 0"),
        ({"nodes_falsenodeids": [5, 0, 0]}, "tree 0 has no node 5"),
        ({"target_treeids": [0, 3]}, "tree 3 has no node 2"),
        ({"nodes_nodeids": [0, 1, 1]}, "another node 1"),
        ({"nodes_featureids": [1, 0, 0]}, "reads the feature 1, which the input does not have"),
        ({"nodes_featureids": [-1, 0, 0]}, "reads the feature -1"),
        ({"target_ids": [0, 1]}, "the target 1, but there are 1"),
        ({"nodes_values": [0.5]}, "expected 3 entries in attribute 'nodes_values', found 1"),
        ({"nodes_modes": ["BRANCH", "LEAF", "LEAF"]}, "unknown mode 'BRANCH'"),
    ],
)
def test_a_malformed_tree(changes, message):
    with pytest.raises(rlx.InvalidError, match=f"only.*{message}"):
        run(*one_node(REGRESSOR, SIDES, **stump(**changes)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nodes_trueleafs": [0]}, "cycle"),
        ({"nodes_falsenodeids": [2]}, "no leaf 2"),
        ({"tree_roots": [-1]}, "no node -1"),
        ({"membership_values": None}, "no set for node 0"),
    ],
)
def test_a_malformed_tree_of_opset_5(changes, message):
    with pytest.raises(rlx.InvalidError, match=message):
        run(*one_node("ai.onnx.ml.TreeEnsemble", SIDES, **with_a_set([1], **changes)))


def test_too_many_targets_are_refused():
    with pytest.raises(rlx.UnsupportedError, match="grow too large"):
        run(*one_node(REGRESSOR, SIDES, **stump(n_targets=2**40)))
