"""Takes a graph through every saved form, for checks."""

import filecmp
import tempfile
from pathlib import Path

import rlx

STEPS = ("first.rlx", "model.json", "model.mlir", "last.rlx")


def through_all_forms(graph: rlx.Graph) -> rlx.Graph:
    """The graph after the last step. Raises ValueError if a step changes it."""
    expected = (graph.hash(), graph.metadata)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for step in STEPS:
            graph.save(folder / step)
            graph = rlx.Graph.load(folder / step)
            if (graph.hash(), graph.metadata) != expected:
                raise ValueError(f"the hash or the metadata changes in {step}")
        if not filecmp.cmp(folder / STEPS[0], folder / STEPS[-1], shallow=False):
            raise ValueError("the two .rlx files differ")
    return graph
