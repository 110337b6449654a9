"""The thread that gets rlx ready, while ONNX Runtime serves the program."""

import contextlib
import os
import threading
from typing import Protocol

from rlx._launcher import summary
from rlx._launcher.helper import Helper, Order

# Loading the compiler holds the GIL, so it waits for the program to start up: until its first call
# has returned, or it has created no session for this long.
_PATIENCE_SECONDS = 0.5


class Job(Protocol):
    def prepare(self) -> None:
        """Does the work, and raises nothing."""

    def leftover(self) -> Order | None:
        """What a helper should do for it, now that the program is exiting."""


class _Worker:
    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.changed = threading.Condition()
        self.thread: threading.Thread | None = None
        self.is_hurried = self.is_closed = False

    def run(self) -> None:
        with self.changed:
            while not self.is_hurried and self.changed.wait(_PATIENCE_SECONDS):
                pass
        while True:
            with self.changed:
                if not self.jobs or self.is_closed:
                    self.thread = None
                    return
                job = self.jobs[0]
            job.prepare()
            with self.changed:
                self.jobs = self.jobs[1:]


_worker = _Worker()


def submit(job: Job, *, hurry: bool) -> None:
    worker = _worker
    with worker.changed:
        if worker.is_closed:
            return
        worker.jobs.append(job)
        worker.is_hurried |= hurry
        worker.changed.notify()
        if worker.thread is None:
            thread = threading.Thread(target=worker.run, name="rlx", daemon=True)
            # No thread starts while Python exits, and the exit then sees to the job.
            with contextlib.suppress(RuntimeError):
                thread.start()
                worker.thread = thread


def hurry() -> None:
    with _worker.changed:
        _worker.is_hurried = True
        _worker.changed.notify()


def _close() -> None:
    with _worker.changed:
        _worker.is_closed = True
        jobs, _worker.jobs = _worker.jobs, []
    if orders := [order for job in jobs if (order := job.leftover())]:
        with contextlib.suppress(Exception):
            Helper(orders).abandon()


def _restart() -> None:
    global _worker
    _worker = _Worker()


summary.before_exit(_close)
os.register_at_fork(after_in_child=_restart)
