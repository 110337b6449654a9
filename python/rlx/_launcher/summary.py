"""What the launcher tells the user, on standard error."""

import atexit
import contextlib
import os
import sys
from collections.abc import Callable

from rlx import _settings

RLX, SPLIT, ORT = "rlx", "ONNX Runtime with rlx's provider", "ONNX Runtime"


class Tally:
    """The calls of all the sessions of one model."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.calls = dict.fromkeys((RLX, SPLIT, ORT), 0)
        self.seconds = dict.fromkeys(self.calls, 0.0)

    def add(self, place: str, seconds: float) -> None:
        self.calls[place] += 1
        self.seconds[place] += seconds

    def __str__(self) -> str:
        parts = (
            f"{count} call{'s' * (count != 1)} on {place} in {self.seconds[place]:.3f} s"
            for place, count in self.calls.items()
            if count
        )
        return ", ".join(parts) or "no calls"


_tallies: dict[str, Tally] = {}
_noted: set[str] = set()
_exit_actions: list[Callable[[], None]] = []
_watched_process = 0


def _say(line: str) -> None:
    # The program may have closed or replaced the stream.
    with contextlib.suppress(OSError, ValueError, AttributeError):
        sys.stderr.write(f"rlx: {line}\n")
        sys.stderr.flush()


def note(text: str) -> None:
    """One line, and each text only once."""
    line = " ".join(text.split())
    if line not in _noted:
        _noted.add(line)
        _say(line)


def tally_for(model: str) -> Tally:
    watch_exit()
    return _tallies.setdefault(model, Tally()) if _settings.wants_summary() else Tally()


def before_exit(action: Callable[[], None]) -> None:
    _exit_actions.append(action)


def _at_exit() -> None:
    for action in _exit_actions:
        action()
    while _tallies:
        model = next(iter(_tallies))
        _say(f"summary: {model}: {_tallies.pop(model)}")


def watch_exit() -> None:
    global _watched_process
    if _watched_process == os.getpid():
        return
    _watched_process = os.getpid()
    # Its forked workers leave without atexit.
    if (util := sys.modules.get("multiprocessing.util")) is not None:
        util.Finalize(None, _at_exit, exitpriority=0)
        util.register_after_fork(
            _at_exit, lambda action: util.Finalize(None, action, exitpriority=0)
        )


def _forget_parent() -> None:
    for tally in _tallies.values():
        tally.clear()


atexit.register(_at_exit)
os.register_at_fork(after_in_child=_forget_parent)
