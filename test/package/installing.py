"""Helpers for the tests that install the build under test."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("RLX", ROOT / "build/bin/rlx")).absolute().parents[1]
DIGITS = ROOT / "examples/digits"


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def exports(library):
    return output("nm", "-DC", "--defined-only", "--just-symbols", library).splitlines()


def loaded_by(binary):
    """Each library that the loader brings in for `binary`, by name."""
    return {n: Path(path) for n, path in re.findall(r"(\S+) => (.+) \(0x", output("ldd", binary))}
