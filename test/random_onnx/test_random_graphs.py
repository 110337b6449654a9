import collections

import numpy as np
import pytest
from random_graphs import SIZES, check, judge, make_feeds, make_model

SEEDS_PER_TEST = 40


@pytest.mark.parametrize("part", range(4))
def test_rlx_gives_what_onnx_runtime_gives(part):
    total = collections.Counter()
    for seed in range(part * SEEDS_PER_TEST, (part + 1) * SEEDS_PER_TEST):
        tally, faults = check(seed)
        assert not faults
        total += tally
    assert total["runs compared"] > SEEDS_PER_TEST * len(SIZES) / 2
    assert total["elements compared"] > 0.9 * total["elements"]


def test_a_wrong_result_is_a_fault():
    model = make_model(0)
    wrong, right = ([np.full(2, value)] * len(model.graph.output) for value in (17.0, 18.0))
    feed = next(make_feeds(model, 0))
    assert judge(model, feed, wrong, right, collections.Counter()).startswith("mismatch")
