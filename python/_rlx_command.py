"""The wheel's `rlx` command. It is outside the package, so that it starts without NumPy."""

import ctypes
import os
import signal
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path


def main() -> int:
    # The extension holds the command's code, which saves a second copy of LLVM.
    extension = Path(__file__).with_name("rlx") / f"_native{EXTENSION_SUFFIXES[0]}"
    # Python's own handler would put off Ctrl-C until the command ends.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if any(word.lstrip("-").startswith("fallback") for word in sys.argv[1:]):
        from rlx._ort import load_onnxruntime

        load_onnxruntime()
    argv = (ctypes.c_char_p * (len(sys.argv) + 1))(*map(os.fsencode, sys.argv))
    return int(ctypes.CDLL(str(extension)).rlx_command(len(sys.argv), argv))
