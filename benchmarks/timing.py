"""Taking turns, medians, and checking what was timed."""

import statistics
import time
from collections.abc import Callable
from typing import TypeVar

import psutil

T = TypeVar("T")
Trial = Callable[[], float]
"""Does the work once, checks the result, and gives the seconds that the work alone took."""


class Wrong(Exception):
    """A result was not the right one, so its time means nothing."""


def expect(condition: object, otherwise: object) -> None:
    if not condition:
        raise Wrong(str(otherwise)[:1500])


def medians(
    rounds: int, *trials: Trial | None, burst: int = 1, pause: float = 0, warm: bool = True
) -> list[float | None]:
    """The median of each trial; None for one that is None.

    They take turns, in an order that rotates, so that drift meets all alike. A turn is `burst` runs back to back,
    after `pause` seconds.
    """
    samples: dict[Trial, list[float]] = {trial: [] for trial in trials if trial}
    order = list(samples)
    for trial in order if warm else ():
        trial()
    for _ in range(rounds):
        for trial in order:
            time.sleep(pause)
            samples[trial] += [trial() for _ in range(burst)]
        order.append(order.pop(0))
    return [statistics.median(samples[trial]) if trial else None for trial in trials]


def eventually(condition: Callable[[], T], seconds: float = 30, pause: float = 0.01) -> T:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        expect(time.monotonic() < deadline, f"not within {seconds} s: {condition.__qualname__}")
        time.sleep(pause)
    return value


def settle(process: psutil.Process) -> None:
    """Waits out what a server loads in the background after it starts."""
    used = None
    for _ in range(40):
        if used == (used := sum(process.cpu_times()[:2])):
            return
        time.sleep(0.25)
