"""Runs the backend tests on the first Vulkan device, and counts those that need no CPU kernel."""

import argparse
import sys
import warnings
from pathlib import Path
from typing import Any

import suite

import rlx

with_cpu_kernels: set[str] = set()


def outputs(model: Path, files: list[Path]) -> list[Any]:
    try:
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            session = rlx.InferenceSession(model, providers=["VulkanExecutionProvider"])
        if notes:
            with_cpu_kernels.add(str(model.parent.relative_to(suite.DATA)))
        names = [port.name for port in session.get_inputs()]
        values = suite.load(files, suite.inputs_of(model))
        return session.run(None, dict(zip(names, values, strict=True)))
    except rlx.Error as error:
        raise suite.RunError(error) from None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="runs one case in N")
    cases = suite.CASES[:: parser.parse_args().every]
    rlx.set_seed(0)
    # The filter of warnings serves one thread.
    results = {case: suite.failure(case, outputs) for case in cases}
    nodes = [case for case in cases if case.startswith("node/")]
    passed = {case for case in nodes if results[case] is None}
    surprises = suite.surprises(results)
    print(*surprises, sep="\n")
    print(
        f"{len(passed)} of {len(nodes)} node tests pass, "
        f"{len(passed - with_cpu_kernels)} of them wholly on the device"
    )
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())
