"""Times the programs of applications.py alone, and under `python -m rlx`.

Run it with a Python that has their libraries. The contenders take turns, a process each.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import applications

PACKAGE = Path(__file__).resolve().parent.parent / "build/python"


def run(name: str, seconds: float, cache: str | None, **variables: str) -> dict[str, Any]:
    """Without a cache, it runs without rlx."""
    launcher = [] if cache is None else ["-m", "rlx"]
    variables |= {"PYTHONPATH": str(PACKAGE), "RLX_CACHE_DIR": cache or "", "RLX_CACHE_MB": ""}
    variables |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, *launcher, applications.__file__, name, str(seconds)]
    began = time.time()
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    report: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    report |= {"total": time.time() - began, "first": report["answered"] - began}
    report |= {"create": report["answered"] - report["imported"], "messages": done.stderr}
    if "RLX_BACKGROUND" not in variables and cache:
        wait_for_helpers()
    return report


def wait_for_helpers() -> None:
    """One that is still compiling would slow the next contender down."""
    search = ["pgrep", "-f", "from rlx._launcher.helper import"]
    while subprocess.run(search, stdout=subprocess.DEVNULL).returncode == 0:
        time.sleep(0.1)


def check(name: str, cache: str) -> None:
    theirs = run(name, 0, None)["result"]
    ours = run(name, 0, cache, RLX_BACKGROUND="0", RLX_SUMMARY="1")
    summary = [line for line in ours["messages"].splitlines() if line.startswith("rlx:")]
    if not summary or any("ONNX Runtime" in line for line in summary):
        raise SystemExit(f"{name} did not run on rlx alone:\n{ours['messages']}")
    if isinstance(theirs[0], str):
        np.testing.assert_equal(ours["result"], theirs)
    else:
        np.testing.assert_allclose(ours["result"], theirs, atol=1e-4)


def measure(name: str, rounds: int, seconds: float) -> str:
    alone, warm, cold = [], [], []
    with tempfile.TemporaryDirectory() as filled:
        check(name, filled)
        if not rounds:
            return f"{name} gives ONNX Runtime's result, on rlx alone"
        for _ in range(rounds):
            alone.append(run(name, seconds, None))
            warm.append(run(name, seconds, filled))
            with tempfile.TemporaryDirectory() as empty:
                cold.append(run(name, 0, empty))

    def median(reports: list[dict[str, Any]], key: str) -> float:
        return float(statistics.median(each[key] for each in reports))

    speedup = statistics.median(a["steady"] / b["steady"] for a, b in zip(alone, warm, strict=True))
    cells = [f"{1000 * median(alone, 'steady'):.0f}", f"{speedup:.2f}×"]  # noqa: RUF001
    for key in ("create", "first"):
        cells.append(" / ".join(f"{median(each, key):.2f}" for each in (alone, cold, warm)))
    cells.append(f"{median(cold, 'total') - median(cold, 'first'):.2f}")
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=applications.APPLICATIONS)
    parser.add_argument("--rounds", type=int, default=5, help="0 only checks the results")
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    print("| Program | Work, ms | Speed-up | From imports, s | From launch, s | Cold exit, s |")
    for name in options.names:
        print(measure(name, options.rounds, options.seconds), flush=True)


if __name__ == "__main__":
    main()
