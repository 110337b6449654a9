"""The runtimes that the benchmark times, each set up for one model, feed and thread count."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import runners
from model_zoo import Feed


@dataclass(frozen=True)
class Timing:
    median_ms: float
    compile_ms: float


class Contender(Protocol):
    def measure(self, seconds: float) -> Timing:
        """Runs the model for about this long, and returns with none of its threads running."""


def wait_until_idle() -> None:
    """Waits for this process's thread pools to stop spinning.

    Turning spinning off instead would slow a runtime down in its own round.
    """
    interval, attempts = 0.05, 200
    for _ in range(attempts):
        before = time.process_time()
        time.sleep(interval)
        if time.process_time() - before < interval / 50:
            return
    raise RuntimeError(f"threads are still busy {interval * attempts:.0f} s after a round")


def time_in_process(run: Callable[[], object], seconds: float) -> float:
    """The median milliseconds of a call, once threads are awake and buffers are allocated."""
    for _ in range(2):
        run()
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        samples.append(time.perf_counter() - start)
    wait_until_idle()
    return 1000 * statistics.median(samples)


class OnnxRuntime:
    def __init__(self, path: Path, feed: Feed, threads: int) -> None:
        start = time.perf_counter()
        self.session = runners.onnxruntime_session(path, threads)
        self.compile_ms = 1000 * (time.perf_counter() - start)
        self.feed = feed
        wait_until_idle()

    def measure(self, seconds: float) -> Timing:
        median_ms = time_in_process(lambda: self.session.run(None, self.feed), seconds)
        return Timing(median_ms, self.compile_ms)


@dataclass(frozen=True)
class RlxCommand:
    rlx: Path
    path: Path
    feed: Feed
    threads: int

    def measure(self, seconds: float) -> Timing:
        options = ["--threads", self.threads, "--seconds", seconds, "--json"]
        with tempfile.TemporaryDirectory() as folder:
            inputs = runners.save_inputs(self.feed, Path(folder))
            report = json.loads(runners.call_rlx(self.rlx, "bench", self.path, *inputs, *options))
        return Timing(report["median_ms"], report["compile_ms"])
