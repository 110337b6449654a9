"""`python -m rlx app.py ARGS` runs a program with its ONNX Runtime sessions on rlx."""

import os
import sys

from rlx._errors import Error
from rlx._launcher.hooks import install

USAGE = """usage: python -m rlx (SCRIPT | -m MODULE | -c CODE) [ARGUMENT...]

Runs an unchanged Python program with its ONNX Runtime sessions on rlx.

  RLX_SUMMARY=1       print each model's calls and time at exit
  RLX_BACKGROUND=0    compile before the first call, instead of starting on ONNX Runtime
  RLX_THREADS=N       use N threads, whatever the program asks for
  RLX_PRECISION=bf16  round the operands of matmuls and convs
  RLX_FALLBACK=none   fail on what rlx cannot take, instead of leaving it to ONNX Runtime"""


def main() -> str | None:
    program = sys.argv[1:]
    if not program:
        return USAGE
    if program[0] in ("-h", "--help"):
        print(USAGE)
        return None
    if sys.flags.ignore_environment or sys.flags.no_site:
        return "rlx: error: Python's flags -E, -I and -S keep rlx out; call rlx.install() instead"
    try:
        install()
    except Error as error:
        return f"rlx: error: {error}"
    # Python itself starts the program, which so sees all that it would without rlx.
    python = sys.orig_argv[1 : -len(program)]
    flags = python[:-2] if python[-1] == "rlx" else python[:-1]
    # As in `python -um rlx`.
    if joined := python[len(flags)].partition("m")[0].removeprefix("-"):
        flags.append(f"-{joined}")
    os.execv(sys.executable, [sys.executable, *flags, *program])


if __name__ == "__main__":
    sys.exit(main())
