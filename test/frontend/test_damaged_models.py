"""A cut or a changed byte gives a model or an rlx error: never a signal, a hang or a bug.

Run as a script, this tries the files of one model: `test_damaged_models.py NAME CHANGES SEED`.
"""

import contextlib
import faulthandler
import json
import math
import random
import re
import resource
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from mixed_models import MODELS
from onnx import helper

import rlx

CHANGES = 400
SECONDS_EACH = 60
MEMORY = 4 << 30
SMALL = 10_000
LIMIT = re.compile("above the limit|out of memory|does not fit in 64 bits")


def damaged(whole, changes, seed):
    """Each file, after the words that say how to make it."""
    for size in range(len(whole)):
        yield f"cut at {size}", whole[:size]
    rng = random.Random(seed)
    for _ in range(changes):
        at = rng.randrange(len(whole))
        near = [whole[at] ^ 1 << rng.randrange(8), (whole[at] + rng.choice([-1, 1])) % 256]
        value = rng.choice([*near, (whole[at] + rng.randrange(1, 256)) % 256])
        yield f"byte {at} = {value}", whole[:at] + bytes([value]) + whole[at + 1 :]


def sizes(port):
    return [2 if isinstance(size, str) else size for size in port.shape]


def outcome(content, seen):
    """How far a file gets. `seen` has the outcomes of the graphs that came before."""
    try:
        graph = rlx.Graph.load(content)
    except (rlx.InvalidError, rlx.UnsupportedError):
        return "refused"
    key = graph.hash()
    if key in seen:
        return seen[key]
    seen[key] = "loaded"
    options = rlx.SessionOptions()
    options.intra_op_num_threads = 1
    try:
        session = rlx.InferenceSession(graph, options)
        seen[key] = "compiled"
        if all(math.prod(sizes(port)) < SMALL for port in graph.inputs + graph.outputs):
            feed = {
                port.name: np.ones(sizes(port)).astype(
                    helper.tensor_dtype_to_np_dtype(port.element_type)
                )
                for port in graph.inputs
            }
            # The inputs may not suit what the model has become.
            with contextlib.suppress(rlx.InvalidError):
                session.run(None, feed)
                seen[key] = "ran"
    except (rlx.InvalidError, rlx.UnsupportedError) as error:
        # What has loaded is a valid graph, which only a limit keeps from compiling.
        if not LIMIT.search(str(error)):
            raise
    return seen[key]


def main(name, changes, seed):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    whole, seen, counts = MODELS[name].SerializeToString(), {}, Counter()
    assert outcome(whole, seen) == "ran"
    for words, content in damaged(whole, int(changes), int(seed)):
        print(words, file=sys.stderr)
        faulthandler.dump_traceback_later(SECONDS_EACH, exit=True)
        counts[outcome(content, seen)] += 1
    print(json.dumps({**counts, "graphs": len(seen)}))


@pytest.mark.parametrize("name", MODELS)
def test_every_cut_and_seeded_changes(name):
    command = [sys.executable, __file__, name, str(CHANGES), "1"]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr[-1500:]
    counts = json.loads(result.stdout)
    assert counts["refused"] > CHANGES
    assert counts["ran"] > 10
    assert counts["graphs"] > 5


if __name__ == "__main__":
    main(*sys.argv[1:])
