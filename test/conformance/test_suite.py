"""The ONNX backend tests, against the list of expected failures.

Starting a process costs more than compiling a case, so only the evaluator runs in the command.
After a crash or a hang here, suite.py names the case.
"""

import pytest
import suite

import rlx
from round_trip import through_all_forms

# Enough for pytest's workers to share evenly.
PARTS = 8


def outputs(source, files, **options):
    session = rlx.InferenceSession(source, rlx.SessionOptions(**options))
    names = [port.name for port in session.get_inputs()]
    return session.run(None, dict(zip(names, suite.load(files), strict=True)))


def in_process(function):
    def runner(model, files):
        try:
            return function(model, files)
        except (rlx.Error, ValueError) as error:
            raise suite.RunError(error) from None

    return runner


def unoptimized(model, files):
    level = rlx.GraphOptimizationLevel.ORT_DISABLE_ALL
    return outputs(model, files, graph_optimization_level=level)


def optimized_and_saved(model, files):
    """The graph must also keep its hash, and each bit of its outputs, through the saved forms."""
    direct = outputs(model, files)
    try:
        saved = outputs(through_all_forms(rlx.Graph.load(model)), files)
    except rlx.InvalidError as error:
        # Only the ONNX file can give the other case.
        if "the code bets" in str(error):
            return direct
        raise
    before, after = ([(y.dtype, y.shape, y.tobytes()) for y in each] for each in (direct, saved))
    if before != after:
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
