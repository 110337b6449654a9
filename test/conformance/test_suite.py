"""The ONNX backend tests, against the list of expected failures."""

import pytest
import suite


@pytest.mark.parametrize("mode", suite.MODES)
@pytest.mark.parametrize("folder", suite.FOLDERS)
def test_only_the_listed_cases_fail(folder, mode):
    cases = [case for case in suite.CASES if case.startswith(f"{folder}/")]
    assert cases
    surprises = suite.surprises(suite.run(cases, mode))
    assert not surprises, "\n".join(surprises)


def test_the_listed_cases_exist():
    assert suite.EXPECTED.keys() <= set(suite.CASES)
