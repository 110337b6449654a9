"""The thread that gets rlx ready, while ONNX Runtime serves the program."""

import contextlib
import os
import threading
import time
from typing import Protocol

from rlx._launcher import summary
from rlx._launcher.helper import Helper, Order

# The work would slow the program's start down, so each step of that puts it off by some seconds.
AFTER_CREATING, DURING_FIRST_CALL, AFTER_FIRST_CALL = 2.0, 5.0, 0.3
# Some programs never stop creating sessions.
_LONGEST_WAIT_SECONDS = 5


class Job(Protocol):
    def prepare(self) -> None:
        """Does the work, and raises nothing."""

    def leftover(self) -> Order | None:
        """What a helper should do for it, now that the program is exiting."""


class _Worker:
    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.lock = threading.Lock()
        self.thread: threading.Thread | None = None
        self.is_closed = False
        self.start = 0.0

    def run(self) -> None:
        latest = time.monotonic() + _LONGEST_WAIT_SECONDS
        while (left := min(self.start, latest) - time.monotonic()) > 0:
            time.sleep(min(left, AFTER_FIRST_CALL))
        while True:
            with self.lock:
                if not self.jobs or self.is_closed:
                    self.thread = None
                    return
                job = self.jobs[0]
            job.prepare()
            with self.lock:
                self.jobs = self.jobs[1:]


_worker = _Worker()


def submit(job: Job) -> None:
    worker = _worker
    with worker.lock:
        if worker.is_closed:
            return
        worker.jobs.append(job)
        if worker.thread is None:
            thread = threading.Thread(target=worker.run, name="rlx", daemon=True)
            # No thread starts while Python exits, and the exit then sees to the job.
            with contextlib.suppress(RuntimeError):
                thread.start()
                worker.thread = thread


def put_off(seconds: float) -> None:
    _worker.start = time.monotonic() + seconds


def _close() -> None:
    with _worker.lock:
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
