"""This folder is on the PYTHONPATH of a launched program, so that each Python that it starts
installs rlx. That may be any Python, of any age and without rlx."""

import importlib.machinery
import importlib.util
import os
import sys


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    # The system's or the user's, which this one has hidden.
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        sys.modules["sitecustomize"] = hidden = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(hidden)
    try:
        from rlx import install
    except (ImportError, SyntaxError):
        return
    install()


_start()
