"""Times sessions against each other in one process.

A CPU's speed drifts within seconds, so they take turns in short rounds.
"""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import runners

Work = Callable[[runners.Session], object]
Player = TypeVar("Player")
Result = TypeVar("Result")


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


class Contender:
    """One model in one runtime, compiled once."""

    def __init__(self, open_session: Callable[[], runners.Session]) -> None:
        start = time.perf_counter()
        self.session = open_session()
        self.compile_ms = 1000 * (time.perf_counter() - start)
        wait_until_idle()

    def measure(self, work: Work, seconds: float) -> float:
        """The median milliseconds of the work, once threads are awake and buffers allocated."""
        for _ in range(2):
            work(self.session)
        samples: list[float] = []
        deadline = time.perf_counter() + seconds
        while len(samples) < 3 or time.perf_counter() < deadline:
            start = time.perf_counter()
            work(self.session)
            samples.append(time.perf_counter() - start)
        wait_until_idle()
        return 1000 * statistics.median(samples)


@dataclass(frozen=True)
class Comparison:
    """Medians over the rounds. The ratio is the fastest other's time divided by the last's."""

    ms: list[float]
    ratio: float


def take_turns(
    players: Sequence[Player], turn: Callable[[Player], Result], rounds: int
) -> list[list[Result]]:
    """Each player's result in each round. The order swaps, so that a steady drift favours none."""
    results: list[list[Result]] = [[] for _ in players]
    order = list(zip(players, results, strict=True))
    for _ in range(rounds):
        for player, found in order:
            found.append(turn(player))
        order.reverse()
    return results


def compare(contenders: Sequence[Contender], work: Work, rounds: int, seconds: float) -> Comparison:
    times = take_turns(contenders, lambda contender: contender.measure(work, seconds), rounds)
    *others, last = times
    ratio = min(
        statistics.median(a / b for a, b in zip(other, last, strict=True)) for other in others
    )
    return Comparison([statistics.median(each) for each in times], ratio)
