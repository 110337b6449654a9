"""The ONNX backend tests, against the list of expected failures.

Starting a process costs more than compiling a case, so only the evaluator runs in the command.
After a crash or a hang here, suite.py names the case.
"""

import numpy as np
import pytest
import suite

import rlx
from round_trip import through_all_forms

# Enough for pytest's workers to share evenly.
PARTS = 8


def outputs(source, model, files, **options):
    session = rlx.InferenceSession(source, rlx.SessionOptions(**options))
    names = [port.name for port in session.get_inputs()]
    values = suite.load(files, suite.inputs_of(model))
    return session.run(None, dict(zip(names, values, strict=True)))


def bits_of(value):
    if not isinstance(value, np.ndarray):
        return value and list(map(bits_of, value))
    return value.dtype, value.shape, value.tolist() if value.dtype == object else value.tobytes()


def in_process(function):
    def runner(model, files):
        try:
            return function(model, files)
        except (rlx.Error, ValueError) as error:
            raise suite.RunError(error) from None

    return runner


def unoptimized(model, files):
    level = rlx.GraphOptimizationLevel.ORT_DISABLE_ALL
    return outputs(model, model, files, graph_optimization_level=level)


def optimized_and_saved(model, files):
    """The graph must also keep its hash, and each bit of its outputs, through the saved forms."""
    direct = outputs(model, model, files)
    try:
        saved = outputs(through_all_forms(rlx.Graph.load(model)), model, files)
    except rlx.InvalidError as error:
        # Only the ONNX file can give the other case.
        if "the code bets" in str(error):
            return direct
        raise
    if bits_of(direct) != bits_of(saved):
        raise ValueError("the saved forms change the outputs")
    return direct


RUNNERS = {
    "default": in_process(optimized_and_saved),
    "O0": in_process(unoptimized),
    "evaluate": suite.command("evaluate"),
}


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("mode", RUNNERS)
def test_only_the_listed_cases_fail(mode, part):
    rlx.set_seed(0)
    surprises = suite.surprises(suite.run(suite.CASES[part::PARTS], RUNNERS[mode]))
    assert not surprises, "\n".join(surprises)


def test_each_folder_has_cases():
    assert {case.partition("/")[0] for case in suite.CASES} == set(suite.FOLDERS)


def test_the_listed_cases_exist():
    assert suite.EXPECTED.keys() <= set(suite.CASES)
