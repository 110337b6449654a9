"""An index out of range is an error that names the node and the index."""

import numpy as np
import pytest
from small_models import assert_same, floats, ints, model

TABLE = floats([[1, 2], [3, 4], [5, 6]])
# Each takes two indices on an axis of size 3.
LOOKUPS = {
    "Gather": "y = Gather(t, i)",
    "GatherElements": "j = Reshape(i, row) y = GatherElements(t, j)",
    "GatherND": "j = Reshape(i, column) y = GatherND(t, j)",
    "ScatterElements": "j = Reshape(i, row) v = Cast<to=1>(j) y = ScatterElements(t, j, v)",
    "ScatterND": "j = Reshape(i, column) v = Slice(t, zero, two) y = ScatterND(t, j, v)",
    "loss": "scores = Transpose(t) y = NegativeLogLikelihoodLoss(scores, i)",
}


def lookup(name):
    constants = {"row": [1, 2], "column": [2, 1], "zero": [0], "two": [2]}
    return model("int64[2] i", LOOKUPS[name], t=TABLE, **{k: ints(v) for k, v in constants.items()})


@pytest.mark.parametrize("name", LOOKUPS)
def test_each_op_checks_both_ends(engine, name):
    engine.run(lookup(name), i=ints([2, -3]))
    for index in (3, -4):
        message = f'node "y": an index is out of range for the size of its axis: [{index}] and [3]'
        assert message in engine.error(lookup(name), i=ints([0, index]))


def test_a_text_past_the_position_table(rlx):
    body = "n = Size(ids) positions = Range(zero, n, one) y = Gather(t, positions)"
    graph = model("int64[n] ids", body, t=TABLE, zero=ints(0), one=ints(1))
    assert_same(*rlx.run(graph, ids=ints([7, 7, 7])), TABLE)
    assert "[3] and [3]" in rlx.error(graph, ids=ints([7] * 4))


def test_constant_indices_cost_the_run_nothing(rlx):
    graph = model("float[n, 2] x", "y = Gather(x, i)", i=np.arange(200) % 3)
    assert "bind_sizes" not in rlx.convert(graph)
    assert "[2] and [2]" in rlx.error(graph, x=TABLE[:2])


@pytest.mark.parametrize(
    "command", ["convert -O2 -o m.rlx", "convert -o m.json", "compile -o m.so"]
)
def test_what_is_saved_keeps_the_check(rlx, command):
    verb, *arguments = command.split()
    rlx.call(verb, lookup("Gather"), *arguments)
    assert_same(*rlx.run(arguments[-1], i=ints([2, 0])), TABLE[[2, 0]])
    assert 'node "y": an index is out of range' in rlx.error(arguments[-1], i=ints([9, 0]))
