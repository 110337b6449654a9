"""The process that compiles for a launched program, and leaves the code in the cache.

It outlives a short program, and keeps the compiler's memory and faults out of a long one.
"""

import contextlib
import os
import pickle
import subprocess
import sys
from typing import Any

from rlx._errors import Error
from rlx._launcher.recipe import WEIGHT_CALLS, ModelFile, Recipe

Feed = dict[str, Any]
Order = tuple[Recipe, list[Feed]]

_STARTED, _FINISHED = b"started\n", b"finished\n"
_MAIN = """
import pickle, sys
orders = open(int(sys.argv[1]), "rb")
sys.path[:] = pickle.load(orders)
from rlx._launcher.helper import serve
serve(pickle.load(orders))
"""


def can_help(recipe: Recipe) -> bool:
    has_cache = recipe.compiling["cache"] and os.environ.get("RLX_CACHE_MB", "").strip() != "0"
    # A frozen program's executable would run the program again.
    has_python = sys.executable and not getattr(sys, "frozen", False)
    return bool(has_cache and has_python and not recipe.has_called(*WEIGHT_CALLS))


class Helper:
    def __init__(self, orders: list[Order]) -> None:
        files = [each.content for each, _ in orders if isinstance(each.content, ModelFile)]
        with os.fdopen(os.memfd_create("rlx"), "w+b") as letter:
            pickle.dump(sys.path, letter)
            pickle.dump(orders, letter)
            letter.seek(0)
            # The shell ends at once, so the program has no child that it does not know of. The
            # helper holds none of its streams, which whoever reads them would wait for.
            python = [sys.executable, "-P", "-c", _MAIN, str(letter.fileno())]
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", '"$@" &', "sh", *python],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[letter.fileno(), *(file.descriptor for file in files)],
                start_new_session=True,
            )
        self._shell.wait()

    def has_crashed(self) -> bool:
        """Waits for it. One that could not even start has not."""
        assert self._shell.stdout
        with self._shell.stdout as reports:
            return reports.readline() == _STARTED and reports.readline() != _FINISHED

    def abandon(self) -> None:
        assert self._shell.stdout
        self._shell.stdout.close()


def _report(word: bytes) -> None:
    with contextlib.suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), word)


def serve(orders: list[Order]) -> None:
    _report(_STARTED)
    for recipe, feeds in orders:
        # The program meets any error again, and reports it.
        with contextlib.suppress(Exception):
            try:
                session = recipe.open_on_rlx(cached_only=False, is_late=False)
            except Error:
                recipe.open_split()
                continue
            for feed in feeds:
                session.run(None, feed)
    _report(_FINISHED)
