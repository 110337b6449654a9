import numpy as np
import pytest
from sample import FEED, MODEL, TOTAL, assert_equal
from small_models import floats, model

import rlx


def test_ports_and_metadata():
    graph = rlx.Graph.load(MODEL)
    _, y, bias = graph.inputs
    assert (y.name, y.element_type, y.shape, y.symbols) == ("y", 1, ["batch", 1], {"batch"})
    assert (y.has_default, bias.has_default) == (False, True)
    assert repr(graph.outputs[1]) == "negated: f32[batch, 1]"
    assert graph.metadata["producer_name"] == "tests"


def test_text_reads_back_and_runs(tmp_path):
    graph = rlx.Graph.load(MODEL)
    graph.save(tmp_path / "model.mlir")
    for source in (tmp_path / "model.mlir", str(graph).encode()):
        assert_equal(rlx.InferenceSession(rlx.Graph.load(source)).run(["total"], FEED), [TOTAL])


def test_passes_return_a_changed_copy():
    source = model("float[n] x", "c = Exp(k) y = Add(x, c)", k=floats([1]))
    graph = rlx.Graph.load(source.SerializeToString())
    assert "rlx.exp" not in str(graph.optimize())
    assert "rlx.exp" not in str(graph.run_passes("rlx-optimize{level=2}"))
    assert "rlx.exp" in str(graph.optimize(level=0))
    assert graph.pin({"n": np.int64(4)}).outputs[0].shape == [4]
    assert "rlx.exp" in str(graph)
    assert graph.outputs[0].shape == ["n"]


def test_bad_requests():
    graph = rlx.Graph.load(MODEL)
    with pytest.raises(rlx.InvalidError, match="no-such-pass"):
        graph.run_passes("no-such-pass")
    with pytest.raises(rlx.InvalidError, match="no dimension 'n'"):
        graph.pin({"n": 1})


def test_names_that_are_not_utf8():
    session = rlx.InferenceSession(MODEL.replace(b"total", b"tot\xe4l"))
    assert session.get_outputs()[0].name == r"tot\xe4l"
    assert_equal(session.run([r"tot\xe4l"], FEED), [TOTAL])
