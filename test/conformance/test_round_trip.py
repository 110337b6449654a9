"""Each backend test that passes keeps its hash and its outputs through the saved forms."""

import os
from concurrent.futures import ThreadPoolExecutor

import onnx
import suite
from onnx import numpy_helper

import rlx
from round_trip import through_all_forms


def outputs(graph, inputs):
    options = rlx.SessionOptions()
    options.intra_op_num_threads = 1
    names = [port.name for port in graph.inputs if not port.has_default]
    results = rlx.InferenceSession(graph, options).run(None, dict(zip(names, inputs, strict=True)))
    return [(y.dtype, y.shape, y.tobytes()) for y in results]


def failure(case):
    files = suite.numbered(suite.DATA / case / "test_data_set_0", "input")
    inputs = [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]
    try:
        graph = rlx.Graph.load(suite.DATA / case / "model.onnx")
        if outputs(through_all_forms(graph), inputs) != outputs(graph, inputs):
            return f"{case}: the outputs differ"
    except (rlx.Error, ValueError) as error:
        return f"{case}: {error}"
    return None


def test_passing_cases_survive_the_saved_forms():
    cases = [case for case in suite.CASES if case not in suite.EXPECTED]
    assert cases
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(filter(None, pool.map(failure, cases)))
    assert not failures, "\n".join(failures)
